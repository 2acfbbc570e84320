import pytest

from lab import scenarios
from lab.clock import ManualClock
from lab.lab import Lab
from lab.platforms.windows.machine import Cluster
from lab.wire import Lossless
from provisioning.running import clock as run_clock
from tests.provisioning.site import Site


@pytest.fixture(autouse=True)
def long_leases(settings):
    """Nothing renews a lease in these tests, and a run on a busy machine may outlast the usual one."""
    settings.LEASE_SECONDS = 3600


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


@pytest.fixture
def site(lab, site_of):
    """Two Nexus switches and two Linux hosts, lossless at 50% and with nothing to change."""
    built = site_of(scenarios.dual_sided(lab, "nxos", "linux", lossless=True))
    built.settle()
    return built


@pytest.fixture
def cluster(lab, site_of):
    """Three Windows nodes that share storage, and the cluster whose health they report."""
    health = Cluster(nodes=dict.fromkeys(("n1", "n2", "n3"), "Up"))
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    nodes = [lab.add("windows", name, cluster=health) for name in health.nodes]
    return site_of(scenarios.connect(lab, switches, nodes, lossless=Lossless())), health
