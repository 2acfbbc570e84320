"""The database, the broker and the log."""

from portal.installation import DATABASE_FILE
from portal.settings.base import DATA_DIR, env

if env.str("DATABASE_URL", default=""):
    DATABASES = {"default": env.db("DATABASE_URL") | {"CONN_HEALTH_CHECKS": True}}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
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

CELERY_BROKER_URL = env.str("REDIS_URL", default="") or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": env.str("DROPLESS_LOG_LEVEL", default="WARNING")},
    # At debug level these libraries log what they send, secrets included.
    "loggers": {name: {"level": "CRITICAL"} for name in ("paramiko", "netmiko", "pypsrp", "spnego")}
    | {"django.request": {"level": "ERROR"}},
}
