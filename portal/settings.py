"""Settings come from the environment and the data folder. docs/running.md lists the variables."""

import json
from importlib.util import find_spec
from pathlib import Path

import django_stubs_ext
import environ

from portal.installation import DATABASE_FILE, KEYS_FILE, default_data_dir

# Lets annotations such as QuerySet[Device] be written on Django's classes.
django_stubs_ext.monkeypatch()

env = environ.Env()
ROOT = Path(__file__).resolve().parent.parent
DATA_DIR = default_data_dir()

_keys = json.loads((DATA_DIR / KEYS_FILE).read_text())
SECRET_KEY = _keys["session"]
AUDIT_KEY: str = _keys["audit"]
ENCRYPTION_KEYS: list[str] = _keys["encryption"]
AUDIT_HEAD_FILE = DATA_DIR / "audit-head"

DEBUG = False
ALLOWED_HOSTS = env.list("DROPLESS_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
if env.bool("DROPLESS_BEHIND_TLS_PROXY", default=False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 1024 * 1024
# A network's form has a checkbox for each port.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000

DEVICE_CONNECT_SECONDS: float = env.float("DROPLESS_CONNECT_SECONDS", default=10)
DEVICE_REPLY_SECONDS: float = env.float("DROPLESS_REPLY_SECONDS", default=30)
LEASE_SECONDS: float = env.float("DROPLESS_LEASE_SECONDS", default=20)
# Days of counters to keep, by the seconds that a row covers. 0 is single polls.
COUNTER_RETENTION_DAYS: dict[int, float] = {
    0: env.float("DROPLESS_KEEP_POLLS_DAYS", default=1),
    300: env.float("DROPLESS_KEEP_5_MINUTES_DAYS", default=14),
    3600: env.float("DROPLESS_KEEP_HOURS_DAYS", default=90),
    21_600: env.float("DROPLESS_KEEP_6_HOURS_DAYS", default=400),
}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "formtools",
    "knox",
    "lucide",
    "rest_framework",
    "core",
    "inventory",
    "telemetry",
    "provisioning",
    "portal",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "core.time_zones.middleware",
]
ROOT_URLCONF = "portal.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["core.templatetags.pages"],
        },
    }
]
FORM_RENDERER = "core.forms.base.Renderer"
DJANGO_TABLES2_TEMPLATE = "partials/table.html"
FILTERS_EMPTY_CHOICE_LABEL = "All"
STATIC_URL = "/static/"
# Only the charts' script is used: importing plotly itself would cost memory.
_plotly = Path(find_spec("plotly").origin).parent  # type: ignore[union-attr, arg-type]
STATICFILES_DIRS = [ROOT / "static", ("plotly", _plotly / "package_data")]
# Serving straight from the packages means that there is no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True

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

AUTH_USER_MODEL = "core.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "knox.auth.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["core.api.parsing.BoundedJSONParser"],
    "DEFAULT_PAGINATION_CLASS": "core.api.paging.Paging",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "core.api.errors.handle",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
REST_KNOX = {"TOKEN_TTL": None}
SPECTACULAR_SETTINGS = {
    "TITLE": "Dropless",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # Several resources have a `status` or `kind` of their own, so enums stay inline.
    "POSTPROCESSING_HOOKS": [],
}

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
