"""The REST API and its schema."""

from portal.settings.base import env

# More than one client can send in turn, so only a runaway with many connections meets it.
API_REQUESTS_PER_MINUTE: int = env.int("DROPLESS_API_REQUESTS_PER_MINUTE", default=20_000)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "core.api.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["core.api.rendering.FastJSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "core.api.rendering.Negotiation",
    "DEFAULT_THROTTLE_CLASSES": ["core.api.throttling.UserThrottle"],
    "DEFAULT_PARSER_CLASSES": ["core.api.parsing.BoundedJSONParser"],
    "DEFAULT_PAGINATION_CLASS": "core.api.paging.Paging",
    "DEFAULT_FILTER_BACKENDS": ["core.api.filtering.Filters", "core.api.filtering.Ordering"],
    "DEFAULT_SCHEMA_CLASS": "core.api.schema.Schema",
    "EXCEPTION_HANDLER": "core.api.errors.handle",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Dropless",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "COMPONENT_SPLIT_REQUEST": True,
    "DESCRIPTION": "Send `Authorization: Token ...`. In a signed-in browser, requests act as you.",
    # Several resources have a `status` or `kind` of their own, so enums stay inline.
    "POSTPROCESSING_HOOKS": [],
}
