"""Pages, and what every request passes through."""

from importlib.util import find_spec
from pathlib import Path

from portal.settings.base import ASSETS, env

DEBUG = False
ALLOWED_HOSTS = env.list("DROPLESS_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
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
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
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
    "core.proxies.middleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "core.refusals.middleware",
    "allauth.account.middleware.AccountMiddleware",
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
        "DIRS": [ASSETS / "templates"],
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
STATICFILES_DIRS = [ASSETS / "static", ("plotly", _plotly / "package_data")]
# Serving straight from the packages means that there is no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
USE_I18N = False
