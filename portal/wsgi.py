from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from filelock import FileLock

from portal.installation import PREPARING_LOCK

application = get_wsgi_application()
# Load the pages while `serve` is still upgrading the database, then wait for that to end.
reverse("overview")
with FileLock(settings.DATA_DIR / PREPARING_LOCK):
    pass
