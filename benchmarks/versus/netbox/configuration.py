"""NetBox's conf/configuration.py: the five settings that it requires, and nothing that phones home."""

import os
from urllib.parse import urlsplit

_database, _redis = urlsplit(os.environ["DATABASE_URL"]), urlsplit(os.environ["REDIS_URL"])

ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _database.path.lstrip("/"),
        "USER": _database.username,
        "HOST": _database.hostname,
        "PORT": _database.port,
        "CONN_MAX_AGE": 300,
    }
}
REDIS = {
    purpose: {"HOST": _redis.hostname, "PORT": _redis.port, "DATABASE": number}
    for number, purpose in enumerate(["tasks", "caching"])
}
SECRET_KEY = os.environ["NETBOX_SECRET"]
API_TOKEN_PEPPERS = {1: SECRET_KEY[::-1]}
DEBUG = False

CENSUS_REPORTING_ENABLED = False
COPILOT_ENABLED = False
# Also turns off the news feed and the plugin catalog.
ISOLATED_DEPLOYMENT = True
RELEASE_CHECK_URL = None
