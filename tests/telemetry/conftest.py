import pytest
from django.utils import timezone

from inventory import intent_parts
from tests.telemetry.rigs import Live, WallClock, Written


@pytest.fixture
def clock(monkeypatch):
    """The time of day for the portal, and the passing of time for the poller and the lab."""
    clock = WallClock()
    monkeypatch.setattr(timezone, "now", clock.now)
    # Revisions of different tests share ids, and under this clock their times too.
    intent_parts.parsed.cache_clear()
    return clock


@pytest.fixture
def rig(db, clock):
    return Written(clock)


@pytest.fixture
def finding(rig):
    rig.design.set("sw-a e1", pfc_priorities=())
    rig.read()
    return rig.fabric.findings.get()


@pytest.fixture
def live(db, clock, lab):
    live = Live(clock, lab)
    yield live
    live.close()
