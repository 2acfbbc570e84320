"""The database, the broker and the log."""

import socket
from importlib import import_module

from portal import logs
from portal.installation import DATABASE_FILE
from portal.settings.base import DATA_DIR, env

if _url := env.str("DATABASE_URL", default=""):
    # By name, so that an embedded installation never pays for loading psycopg.
    DATABASES = {"default": import_module("portal.postgresql").database(_url)}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / DATABASE_FILE,
            # Without IMMEDIATE, a transaction that reads and then writes can fail as locked.
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 15,
                "init_command": "PRAGMA journal_mode=WAL",
            },
        }
    }
DATABASES["default"]["CONN_MAX_AGE"] = 600
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

LEASE_SECONDS: float = env.float("DROPLESS_LEASE_SECONDS", default=20)
WORKER_GROUPS: list[str] = env.list("DROPLESS_WORKER_GROUPS", default=["default"])

if _url := env.str("REDIS_URL", default=""):
    CELERY_BROKER_URL = _url
    # A job is stored before it is announced, so a request never waits long for a broker that is away.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
        "socket_keepalive_options": {
            socket.TCP_KEEPIDLE: 4,
            socket.TCP_KEEPINTVL: 2,
            socket.TCP_KEEPCNT: 3,
            socket.TCP_USER_TIMEOUT: 10_000,
        },
    }
else:
    CELERY_BROKER_URL = f"embedded+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

LOGGING = logs.configuration()
