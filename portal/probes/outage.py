"""The answer to a request that failed because of the disk, the database or the keys."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from core import outages


def server_error(request: HttpRequest) -> HttpResponse:
    if not (outage := outages.explain(sys.exception())):
        return defaults.server_error(request)
    later = {"Retry-After": "10"}
    if request.path.startswith("/api/"):
        return JsonResponse(
            {"code": "unavailable", "detail": outage, "fields": {}}, status=503, headers=later
        )
    return HttpResponse(render_to_string("503.html", {"outage": outage}), status=503, headers=later)
