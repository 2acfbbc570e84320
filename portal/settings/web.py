"""Pages, and who may see them."""

from importlib.util import find_spec
from pathlib import Path

from portal.settings.base import ROOT, env

DEBUG = False
ALLOWED_HOSTS = env.list("DROPLESS_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
if env.bool("DROPLESS_BEHIND_TLS_PROXY", default=False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 1024 * 1024
# A network's form has a checkbox for each port.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000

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
