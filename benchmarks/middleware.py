"""What each middleware, and recognising a token, adds to a request.

    python manage.py shell -c "from benchmarks import middleware; middleware.main()"

It uses the database of the data folder, and leaves nothing in it.
"""

import time
from collections.abc import Callable

from django.conf import settings
from django.db import transaction
from django.http import HttpResponse
from django.test import RequestFactory, override_settings
from django.utils.module_loading import import_string
from rest_framework.request import Request

from core import tokens
from core.access import Actor
from core.api.authentication import TokenAuthentication
from core.models import User

ROUNDS = 1000


def microseconds(work: Callable[[], object]) -> float:
    """Processor time, at its best of five."""
    runs = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(ROUNDS):
            work()
        runs.append(time.process_time() - start)
    return min(runs) / ROUNDS * 1e6


@override_settings(TRUSTED_PROXIES=["127.0.0.1"])
@transaction.atomic
def main() -> None:
    user = User.objects.create(username="benchmark-of-middleware")
    user.grants.create(role="viewer")
    headers = {"Authorization": f"Token {tokens.create(Actor(user))[1]}", "X-Forwarded-For": "192.0.2.1"}
    request = RequestFactory().get("/devices/", headers=headers | {"Host": "localhost"})
    bare = microseconds(HttpResponse)
    for name in settings.MIDDLEWARE:
        handle = import_string(name)(lambda _: HttpResponse())
        print(f"{microseconds(lambda handle=handle: handle(request)) - bare:6.0f} µs  {name}")
    print(f"{microseconds(lambda: TokenAuthentication().authenticate(Request(request))):6.0f} µs  a token")
    transaction.set_rollback(True)
