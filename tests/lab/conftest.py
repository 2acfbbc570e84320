import pytest

from lab.clock import ManualClock
from lab.lab import Lab


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def lab(clock):
    with Lab(clock=clock) as running:
        yield running


@pytest.fixture
def switch(lab):
    return lab.add("nxos", "sw1")
