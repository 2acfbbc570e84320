"""How evaluation grows with a fabric: `python -m benchmarks.evaluation`.

Each device has 32 ports on average, all of them members, cabled and counted.
"""

import time
from collections.abc import Callable
from statistics import median

from lossless.checks import evaluate
from lossless.paths import Reach
from lossless.snapshot import Snapshot
from lossless.snapshot_file import dump_snapshot, load_snapshot
from tests.lossless.fabrics import Fabric, routed

MOST_SECONDS = 3
MOST_GROWTH = 12
RUNS = 5
COUNTERS = {
    "rx_bytes": 9e10, "tx_bytes": 9e10, "rx_bytes.3": 8e10, "tx_bytes.3": 8e10, "rx_pause.3": 300,
    "tx_pause.3": 300, "ecn_marks.3": 90, "rx_drops.3": 0, "tx_drops.3": 0, "crc_errors": 0, "link_flaps": 0,
}  # fmt: skip


def build(devices: int) -> Fabric:
    """One routed network. A fifth of the devices are leaves, with 16 uplinks each."""
    leaves = [f"l{number}" for number in range(devices // 5)]
    fabric = routed(
        [(leaf, f"s{number}") for leaf in leaves for number in range(16)], leaves, hosts_per_leaf=0
    )
    hosts = devices - len(fabric.devices)
    for cable in range((devices * 32 - len(leaves) * 32) // 2):
        host, lane = cable % hosts, cable // hosts
        index = (host + lane % 2) % len(leaves)
        number = len(fabric.ports[leaves[index]])
        fabric.attach(f"h{host} p{lane}", f"{leaves[index]} e{number}", "A", number, subnet=index)
    return fabric


def seconds(work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    """The median processor time of a few runs."""
    times = []
    for _ in range(RUNS):
        before()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times)


def measure(label: str, snapshot: Snapshot) -> float:
    ports = sum(len(state.ports) for state in snapshot.states.values())
    checks, reach = seconds(lambda: evaluate(snapshot)), seconds(lambda: Reach(snapshot).peers())
    found = len(evaluate(snapshot).findings)
    print(f"{label:8}{len(snapshot.states):6} devices {ports:6} ports {found:6} findings", end="")
    print(f"  evaluate {checks:.2f} s  reach {reach:.2f} s")
    return checks


def exported(devices: int, **settings: object) -> Snapshot:
    """Written out and read back, so that it lies in memory as one read from a database does."""
    fabric = build(devices)
    for device, ports in fabric.ports.items():
        for place in [f"{device} {port}" for port in ports]:
            fabric.count(place, COUNTERS).set(place, **settings)
    return load_snapshot(dump_snapshot(fabric.snapshot()))


def main() -> int:
    healthy = [measure("healthy", exported(devices)) for devices in (100, 1000)]
    for devices in (100, 1000):
        measure("no PFC", exported(devices, pfc_priorities=()))
    growth = healthy[1] / healthy[0]
    print(f"Growth: {growth:.1f} times. Targets: {MOST_GROWTH} times, {MOST_SECONDS} s.")
    return int(growth > MOST_GROWTH or healthy[1] > MOST_SECONDS)


if __name__ == "__main__":
    raise SystemExit(main())
