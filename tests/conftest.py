import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from lab.clock import ManualClock
from lab.lab import Lab

# With every driver and lab device loaded, frequent collections cost the suite a tenth of its time.
gc.set_threshold(50_000)

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the exhaustive cases")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs everything, so a skip there hides a test that should have run."""
    report = yield
    if report.skipped and os.environ.get("DROPLESS_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped where nothing may be: {report.longrepr}"
    return report


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def lab(clock):
    with Lab(clock=clock) as running:
        yield running


@pytest.fixture(scope="session")
def captures():
    """The folder of real device output, which is not part of this repository."""
    if "CAPTURES_DIR" not in os.environ:
        pytest.skip("CAPTURES_DIR is not set")
    return Path(os.environ["CAPTURES_DIR"])
