"""Whether the devices answer, their links are up, and the members of a network reach each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from networkx.utils import UnionFind

from lossless.checks.catalogue import CHECKS
from lossless.checks.evaluation import Evaluation
from lossless.findings import Severity
from lossless.routes import Node, Routes
from lossless.values import PortRef
from lossless.wording import listed


def check_readable(run: Evaluation) -> None:
    topology = run.topology
    wires_to: dict[str, list[PortRef]] = defaultdict(list)
    for wire in run.wires:
        if (far := topology.far_end.get(wire)) and far.device not in topology.states:
            wires_to[far.device].append(wire)
    networks_on: dict[str, set[Routes]] = defaultdict(set)
    for ref, networks in run.networks_of.items():
        if ref.device not in topology.states:
            networks_on[ref.device].update(networks)
    unmanaged = set(run.snapshot.unmanaged)
    for device in sorted(run.devices | wires_to.keys() | (run.snapshot.unreadable.keys() - unmanaged)):
        if state := topology.states.get(device):
            run.passed("unreadable", device)
            if state.problems:
                run.not_checked("unreadable", device, f"Some output was not understood: {state.problems[0]}")
            continue
        facing = wires_to[device]
        if not facing and device not in topology.ends:
            # LLDP forgets the cables of a switch that is off.
            facing = [wire for each in networks_on[device] for wire in each.uncabled_ends]
        crossing = networks_on[device].union(run.wires[wire] for wire in facing)
        why = run.snapshot.unreadable.get(device, "It has not been read yet.")
        report_unread(run, device, why, facing, crossing, unmanaged=device in unmanaged)
    for routes in run.routes:
        doubts = [*routes.unplaced.values(), *(entry.doubt for entry in routes.entries)]
        if doubt := next(filter(None, doubts + [edge.doubt for edge in routes.edges_in_use]), ""):
            for end in routes.ends:
                run.not_checked("no_path", end, doubt)


def report_unread(
    run: Evaluation,
    device: str,
    why: str,
    facing: Sequence[PortRef] = (),
    crossing: Iterable[Routes] = (),
    *,
    unmanaged: bool = False,
) -> None:
    """`facing` are the storage ports that are cabled to it, and `crossing` the networks that it carries."""
    topology = run.topology
    dead = bool(facing) and all(map(topology.is_down, facing))
    consequence = "Its storage links are down, so it may be off." if dead else "It cannot be checked."
    ends = {device} if device in topology.ends else {end for each in crossing for end in each.ends}
    if dead:
        left = Counter(
            wire.device for wire in run.wires if wire.device in ends and not topology.is_down(wire)
        )
        if single := sorted(end for end, count in left.items() if count == 1):
            consequence += f" Now on a single path: {listed(single)}."
    cause, fix = f"{device} could not be read.", "Check its power and management link, then test its access."
    if unmanaged:
        cause = f"{device} is unmanaged, and storage traffic depends on it."
        fix = "Check its settings yourself, or edit it so that Dropless reads it."
    run.report(
        "unreadable",
        Severity.CRITICAL if dead else Severity.WARNING,
        device,
        f"{cause} {consequence}",
        actual=why,
        fix=fix,
        affected=tuple(sorted(ends)),
    )
    for code in CHECKS:
        run.not_checked(code, device, cause)


def check_links(run: Evaluation) -> None:
    seen: set[PortRef] = set()
    for routes in run.routes:
        _check_links_of(run, routes, seen)


def _check_links_of(run: Evaluation, routes: Routes, seen: set[PortRef]) -> None:
    topology = run.topology
    # Without a known cable, the two ends of one fault cannot be paired, only counted.
    loose: dict[str, list[PortRef]] = {"link_down": [], "cable_unknown": []}
    unseen = Counter(ref.device in topology.ends for ref in routes.members if ref not in topology.ports)
    for member in routes.members:
        if member.device not in topology.states:
            continue
        run.passed("port_missing", member.device)
        if member not in topology.ports:
            _report_missing(run, member, routes)
            continue
        wires = topology.wires(member)
        # A LAG or vNIC that is down while its ports are up, or that has none, is itself at fault.
        if not wires or (wires != [member] and _is_down_itself(run, member, wires)):
            _report_down(run, member, routes)
            seen.update(wires, filter(None, map(topology.far_end.get, wires)))
            continue
        for wire in wires:
            if wire not in seen and (code := _check_wire(run, wire, routes, seen)):
                loose[code].append(wire)
    moved = sum(wire in run.misplaced for ref in routes.end_ports for wire in topology.wires(ref))
    for code, wires in loose.items():
        on_ends = [wire for wire in wires if wire.device in topology.ends]
        on_switches = [wire for wire in wires if wire.device not in topology.ends]
        accounted_for = len(on_ends) + unseen.total() + (moved if routes in run.broken else 0)
        blamed = [] if len(on_ends) <= unseen[False] else on_ends
        blamed += [] if len(on_switches) <= accounted_for else on_switches
        for wire in wires:
            run.failed(code, wire.device)
        for wire in blamed:
            (_report_down if code == "link_down" else _report_uncabled)(run, wire, routes)


def _is_down_itself(run: Evaluation, upper: PortRef, wires: list[PortRef]) -> bool:
    ports = run.topology.ports
    return run.topology.is_down(upper) and any(wire in ports and ports[wire].link_up for wire in wires)


def _check_wire(run: Evaluation, wire: PortRef, routes: Routes, seen: set[PortRef]) -> str:
    """Returns the code of a fault whose cable is not known, which the caller weighs."""
    topology = run.topology
    far, port = topology.far_end.get(wire), topology.ports.get(wire)
    if port is None:
        _report_missing(run, wire, routes)
        return ""
    run.passed("link_down", wire.device)
    if not topology.is_down(wire):
        if port.link_up is None:
            run.not_checked("link_down", wire.device, f"Whether {wire} has link is unknown.")
        run.passed("cable_unknown", wire.device)
        return "" if far else "cable_unknown"
    run.broken.add(routes)
    if far is None:
        return "link_down"
    run.failed("link_down", wire.device)
    if far in topology.ports:
        seen.update((wire, far))
        down = filter(topology.is_down, (wire, far))
        ports, ends = topology.ports, topology.ends
        cause = min(down, key=lambda ref: (ports[ref].enabled is not False, ref.device not in ends, ref))
        _report_down(run, cause, routes)
    return ""


def _report_missing(run: Evaluation, ref: PortRef, routes: Routes) -> None:
    run.broken.add(routes)
    if problems := run.topology.states[ref.device].problems:
        for code in CHECKS:
            run.not_checked(code, ref.device, f"{ref} was not found in a partial read: {problems[0]}")
        return
    run.report(
        "port_missing",
        Severity.CRITICAL,
        ref,
        f"{ref} is a member of {routes.network.name}, but {ref.device} has no such port.",
        expected="present",
        actual="missing",
        fix="Check the card and its driver. If the port was renamed or removed, update the network.",
    )


def _report_down(run: Evaluation, ref: PortRef, routes: Routes) -> None:
    topology = run.topology
    run.broken.add(routes)
    far, shut = topology.far_end.get(ref), topology.ports[ref].enabled is False
    state = "shut down" if shut else "down"
    ends_lose_a_path = ref.device in topology.ends or (far is not None and far.device in topology.ends)
    run.report(
        "link_down",
        Severity.CRITICAL if ends_lose_a_path else Severity.WARNING,
        ref,
        f"{ref} is {state}" + (f", and with it the link to {far}." if far else "."),
        expected="up",
        actual=state,
        fix="Enable the port." if shut else "Check the cable, the optics and the port at the other end.",
    )


def _report_uncabled(run: Evaluation, ref: PortRef, routes: Routes) -> None:
    heard = [each.system_name or each.chassis_id or "?" for each in run.topology.ports[ref].neighbours]
    run.report(
        "cable_unknown",
        Severity.WARNING,
        ref,
        f"No cable is known on {ref}, so its path in {routes.network.name} cannot be checked.",
        expected="a known device at the other end",
        actual=f"LLDP hears {listed(heard)}" if heard else "no LLDP neighbour",
        fix="Add that device to the fabric." if heard else "Turn LLDP on at both ends, or enter the cable.",
    )


def check_connected(run: Evaluation) -> None:
    for routes in run.routes:
        for end in routes.ends:
            run.passed("no_path", end)
        joined: UnionFind[Node | str] = UnionFind()
        for edge in routes.edges:
            joined.union(edge.a, edge.b)
        # Ends do not forward, but one that is on two islands is cut off from neither.
        for entry in routes.entries:
            joined.union(entry.node, entry.member.device)
        islands: dict[Node | str, set[str]] = defaultdict(set)
        for entry in routes.entries:
            islands[joined[entry.node]].add(entry.member.device)
        ordered = sorted(map(sorted, islands.values()), key=lambda ends: (-len(ends), ends))
        placed = {entry.member for entry in routes.entries} | routes.unplaced.keys()
        ordered += [[ref.device] for ref in routes.end_ports if ref not in placed]
        unread = any(ref.device not in run.topology.states for ref in routes.members)
        switches_of: dict[str, set[str]] = defaultdict(set)
        for entry in routes.entries:
            switches_of[entry.member.device].add(entry.node.device)
        for island in ordered[1:]:
            for end in island:
                run.failed("no_path", end)
            if routes not in run.broken and not unread:
                _report_island(run, routes, island, ordered[0], sorted(switches_of[island[0]]))


def _report_island(
    run: Evaluation, routes: Routes, island: list[str], others: list[str], switches: list[str]
) -> None:
    topology, name = run.topology, routes.network.name
    trunks = [ref for switch in switches for ref in topology.trunks.get(switch, ())]
    run.report(
        "no_path",
        Severity.CRITICAL,
        island[0],
        f"In {name}, {listed(island)} cannot reach {listed(others)}: no known link carries it between them.",
        subject=name,
        expected="one connected network",
        actual=f"it stops at {listed(switches) or island[0]}",
        fix=f"Add the links between the switches to {name}, starting from {listed(trunks)}."
        if trunks
        else "Cable these ends to the same switches, or add the switches between them to the fabric.",
        affected=routes.ends,
    )
