"""Chooses the physical port for each member vNIC that its team may send down any."""

from collections import Counter, defaultdict

from lossless.snapshot import Snapshot
from lossless.topology import Topology
from lossless.values import PortRef


def wanted_pins(snapshot: Snapshot) -> dict[PortRef, str]:
    """A port that is cabled into the vNIC's network: of several, the one with the fewest storage vNICs."""
    topology = Topology(snapshot)
    load: Counter[PortRef] = Counter()
    candidates: dict[PortRef, list[PortRef]] = defaultdict(list)
    for network in sorted(snapshot.intent.networks, key=lambda each: (each.side, each.name)):
        refs = [member.ref for member in network.members]
        reached = {wire for ref in refs for wire in topology.wires(ref)}
        for ref in refs:
            if ref not in topology.ports or topology.ports[ref].kind != "vnic":
                continue
            wires = topology.wires(ref)
            if len(wires) == 1:
                load[wires[0]] += 1
            else:
                candidates[ref] += (wire for wire in wires if topology.far_end.get(wire) in reached)
    pins = {}
    for ref, wires in sorted(candidates.items(), key=lambda pair: len(pair[1])):
        if wires:
            # Going by the far end puts every node's vNIC for one side on the same switch.
            wire = min(wires, key=lambda each: (load[each], topology.far_end[each]))
            load[wire] += 1
            pins[ref] = wire.port
    return pins
