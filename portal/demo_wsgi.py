"""The portal with its worker in the same process, which saves the demo a third of its memory."""

import os
import signal
import threading

from django.utils.module_loading import import_string

from portal.wsgi import application

__all__ = ["application"]

# An orderly exit would wait for the worker's threads, which fail noisily once Python is shutting down.
for _number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
    signal.signal(_number, lambda *_: os._exit(0))
# By name, because it can be imported only once Django is set up.
import_string("portal.workers.start")(threading.Event())
