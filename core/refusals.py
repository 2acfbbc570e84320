"""Puts refused requests in the audit log, but not so many that a stranger could fill it."""

import logging
from datetime import timedelta
from http import HTTPStatus

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from core import audit
from core.access import Actor, address_of
from core.models import AuditRecord
from core.time_zones import Handler

log = logging.getLogger(__name__)

ACTION = "request.refused"
WINDOW = timedelta(minutes=10)
PER_CALLER = 10
# For all callers who are not signed in, from however many addresses.
PER_STRANGERS = 100


def middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        status = response.status_code
        # Asking with no token at all is how clients learn that one is needed.
        if status in (403, 429) or (status == 401 and "HTTP_AUTHORIZATION" in request.META):
            try:
                record(request, f"{status} {HTTPStatus(status).phrase}")
            except DatabaseError as error:
                log.warning("A refused request could not be recorded: %s", error)
        return response

    return handle


def record(request: HttpRequest, reason: str) -> None:
    known = "_actor" in vars(request) or request.user.is_authenticated
    actor = Actor.of(request) if known else Actor(None, address_of(request))
    # Asked first without the lock, so that a flood holds up no action.
    if _room(actor) <= 0:
        return
    with audit.action():
        if (room := _room(actor)) > 0:
            last = " More refusals of this caller go unrecorded for a while." if room == 1 else ""
            # The query and the body are left out: either can hold a secret.
            asked = f"{(request.method or '')[:10]} {request.path[:200]}"
            audit.record(actor, ACTION, actor.token, detail=f"{asked}: {reason}.{last}")


def _room(actor: Actor) -> int:
    recent = AuditRecord.objects.filter(at__gt=timezone.now() - WINDOW, action=ACTION, actor=actor.name)
    addresses = list(recent.order_by().values_list("address", flat=True))
    if actor.user:
        return PER_CALLER - len(addresses)
    return min(PER_CALLER - addresses.count(actor.address), PER_STRANGERS - len(addresses))
