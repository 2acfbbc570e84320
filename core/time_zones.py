"""Shows and reads times in the zone that the viewer's browser reports in a cookie."""

from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

Handler = Callable[[HttpRequest], HttpResponse]


_known_zones = cache(available_timezones)


def middleware(get_response: Handler) -> Handler:
    zones = _known_zones()

    def handle(request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get("zone")
        with timezone.override(zone if zone in zones else None):
            return get_response(request)

    return handle
