import pytest

from lab.clock import ManualClock
from lab.lab import Lab
from provisioning.running import clock as run_clock
from tests.provisioning.site import Site


@pytest.fixture
def clock(monkeypatch):
    """One clock for the lab and the runner, which moves only when the runner waits."""
    manual = ManualClock()
    monkeypatch.setattr(run_clock, "now", manual)
    monkeypatch.setattr(run_clock, "sleep", manual.advance)
    return manual


@pytest.fixture
def lab(clock):
    with Lab(clock=clock) as running:
        yield running


@pytest.fixture
def site_of(lab, transactional_db):
    """Puts a lab fabric into the portal."""
    return lambda built, **options: Site(lab, built, **options)
