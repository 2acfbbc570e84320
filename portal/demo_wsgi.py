"""The portal with the tour, and its worker in the same process, which saves the demo a third of its memory."""

import os
import signal
import threading

from django.core.wsgi import get_wsgi_application
from django.utils.module_loading import import_string

_ROLES = ("worker", "scheduler")
os.environ["DJANGO_SETTINGS_MODULE"] = "portal.demo_tour.settings"
_pages = get_wsgi_application()
# By name, because these can be imported only once Django is set up.
application = import_string("portal.web_process.WebProcess")(_pages, *_ROLES)
import_string("portal.workers.start")(threading.Event(), *_ROLES)

# An orderly exit would wait for the worker's threads, which fail noisily once Python is shutting down.
for _number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
    signal.signal(_number, lambda *_: os._exit(0))
