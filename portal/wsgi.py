from django.core.wsgi import get_wsgi_application
from django.utils.module_loading import import_string

_pages = get_wsgi_application()
# By name, because it can be imported only once Django is set up.
application = import_string("portal.web_process.WebProcess")(_pages)
