"""Limits each user's requests a minute, across every process that shares the data folder."""

import logging
import time

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

log = logging.getLogger(__name__)


class UserThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: object) -> bool:
        limit = settings.API_REQUESTS_PER_MINUTE
        if not limit or not request.user.is_authenticated:
            return True
        try:
            return bool(count_request(request.user.pk, int(time.time() // 60)) <= limit)
        except OSError as error:
            log.warning("API requests cannot be counted, and so are not limited: %s", error.strerror)
            return True

    def wait(self) -> float:
        return 60 - time.time() % 60


def count_request(user_id: int, minute: int) -> int:
    """The count is the length of a file. Appending is atomic, and unlike a row it waits for no action."""
    folder = settings.DATA_DIR / "requests"
    tally = folder / f"{user_id}-{minute}"
    if not tally.exists():
        folder.mkdir(exist_ok=True)
        for old in folder.glob(f"{user_id}-*"):
            if int(old.name.rpartition("-")[2]) < minute:
                old.unlink(missing_ok=True)
    with tally.open("ab", buffering=0) as file:
        file.write(b".")
        return int(file.tell())
