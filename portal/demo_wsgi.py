"""The portal with its worker in the same process, which saves the demo a third of its memory."""

import threading

from django.utils.module_loading import import_string

from portal.wsgi import application

__all__ = ["application"]

# By name, because it can be imported only once Django is set up.
import_string("portal.workers.start")(threading.Event())
