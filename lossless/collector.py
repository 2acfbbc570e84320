import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and few cycles. On a large fabric, half its time went to looking for them."""
    was_running = gc.isenabled()
    # Only who will start it again may stop it, or two threads could leave it stopped for good.
    if was_running:
        gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
