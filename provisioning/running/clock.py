"""Time as a run sees it. Tests replace these two functions, so that soaks take none."""

import time


def now() -> float:
    return time.monotonic()


def sleep(seconds: float) -> None:
    time.sleep(seconds)
