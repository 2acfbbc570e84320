"""Who gets in, and what their browser may do. docs/security.md lists the variables."""

import json
import re
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from portal.settings.base import env

_LOOPBACK = ["127.0.0.1", "::1"]

TRUSTED_PROXIES: list[str] = []
if env.bool("DROPLESS_BEHIND_TLS_PROXY", default=False):
    TRUSTED_PROXIES = env.list("DROPLESS_TRUSTED_PROXIES", default=_LOOPBACK)
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz)/?$"]
    SECURE_HSTS_SECONDS = env.int("DROPLESS_HSTS_SECONDS", default=365 * 86_400)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Joining the browsers' preload list is for the owner of the whole domain to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # The authenticator's QR code, and a chart that is saved as a picture.
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

AUTH_USER_MODEL = "core.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"

SECRETS_DIR: str = env.str("DROPLESS_SECRETS_DIR", default="")


def _group_roles(text: str) -> dict[str, list[tuple[str, int | None]]]:
    """JSON, since a group's name may hold any separator."""
    try:
        return {group: [_role(each) for each in roles.split()] for group, roles in json.loads(text).items()}
    except (ValueError, AttributeError):
        raise ImproperlyConfigured(
            'DROPLESS_OIDC_ROLES must be like {"storage": "admin", "network": "viewer operator:3"}: '
            "for each group, roles on every fabric or on the fabric with that number."
        ) from None


def _role(text: str) -> tuple[str, int | None]:
    if not (found := re.fullmatch(r"(viewer|responder|operator|approver|admin)(?::(\d{1,18}))?", text)):
        raise ValueError(text)
    return found[1], int(found[2]) if found[2] else None


OIDC_ISSUER: str = env.str("DROPLESS_OIDC_ISSUER", default="").rstrip("/")
OIDC_NAME: str = env.str("DROPLESS_OIDC_NAME", default="single sign-on")
OIDC_GROUPS_CLAIM: str = env.str("DROPLESS_OIDC_GROUPS_CLAIM", default="groups")
OIDC_ROLES = _group_roles(env.str("DROPLESS_OIDC_ROLES", default="") or "{}")
OIDC_SESSION_SECONDS = 12 * 3600
SOCIALACCOUNT_ADAPTER = "core.views.single_sign_on.Adapter"
if OIDC_ISSUER:
    # TLS is what vouches for the provider's replies.
    if urlsplit(OIDC_ISSUER).scheme != "https" and urlsplit(OIDC_ISSUER).hostname not in (
        *_LOOPBACK,
        "localhost",
    ):
        raise ImproperlyConfigured("DROPLESS_OIDC_ISSUER must begin with https://.")
    _provider = {
        "provider_id": "sso",
        "client_id": env.str("DROPLESS_OIDC_CLIENT_ID"),
        "secret": env.str("DROPLESS_OIDC_CLIENT_SECRET"),
        "settings": {
            "server_url": OIDC_ISSUER,
            "oauth_pkce_enabled": True,
            "scope": env.str("DROPLESS_OIDC_SCOPES", default="openid profile email").split(),
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}
