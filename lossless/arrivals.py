"""How much of what a switch port receives is on one priority. Most switches count that only as it leaves."""

from collections.abc import Mapping
from typing import NamedTuple

from lossless.counters import Counter
from lossless.snapshot import Activity
from lossless.topology import Topology
from lossless.values import PortRef


class Bounds(NamedTuple):
    """Bytes a second."""

    least: float
    most: float


def arriving(
    topology: Topology, counted_on: Mapping[str, Activity], wire: PortRef, priority: int
) -> Bounds | None:
    """None where the switch counts no bytes of that priority."""
    activity = counted_on.get(wire.device)
    if activity is None or Counter.RX_BYTES not in (own := activity.ports.get(wire.port, {})):
        return None
    if (counted := own.get(Counter.RX_BYTES.on(priority))) is not None:
        return Bounds(counted / activity.seconds, counted / activity.seconds)
    # A LAG's counters repeat its members'.
    ports: Mapping[PortRef, Mapping[str, float]] = {
        ref: rises
        for name, rises in activity.ports.items()
        if (ref := PortRef(wire.device, name)) in topology.ports and topology.ports[ref].kind == "physical"
    }
    in_class = Counter.TX_BYTES.on(priority)
    if not any(in_class in rises for rises in ports.values()):
        return None

    def peer(ref: PortRef) -> str:
        return topology.far_end.get(ref, ref).device

    # What left on the priority beyond all that other ports received must have come in here.
    left = sum(rises.get(in_class, 0) for rises in ports.values())
    others = sum(rises.get(Counter.RX_BYTES, left) for ref, rises in ports.items() if ref != wire)
    # And no more can have than left on it for other devices.
    onward = sum(
        rises.get(in_class, rises.get(Counter.TX_BYTES, own[Counter.RX_BYTES]))
        for ref, rises in ports.items()
        if peer(ref) != peer(wire)
    )
    most = min(onward, own[Counter.RX_BYTES])
    return Bounds(min(max(left - others, 0), most) / activity.seconds, most / activity.seconds)
