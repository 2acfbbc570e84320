"""What the checks would say once a proposal is accepted."""

from collections import defaultdict

from lossless.checks import evaluate
from lossless.findings import Finding, Outcome
from lossless.snapshot import Snapshot
from lossless.topology import Topology
from lossless.values import PortRef, Value


class Remark(Value):
    text: str
    devices: tuple[str, ...]


class Review(Value):
    """The odd ones out, most severe first; what else owns settings; and what could not be read."""

    odd_ones: tuple[Finding, ...]
    owners: tuple[Remark, ...]
    unread: tuple[Remark, ...]


def review(snapshot: Snapshot) -> Review:
    """The snapshot has the proposed intent."""
    report, topology = evaluate(snapshot), Topology(snapshot)
    owners: dict[str, set[str]] = defaultdict(set)
    for _, member in snapshot.intent.memberships():
        for ref in {member, *topology.wires(member)}:
            if owner := _owner(topology, ref):
                owners[owner].add(ref.device)
    unread: dict[str, set[str]] = defaultdict(set)
    for device in sorted(snapshot.unreadable.keys() - set(snapshot.unmanaged)):
        unread[snapshot.unreadable[device]].add(device)
    for device, state in topology.states.items():
        for problem in state.problems:
            unread[f"Some output was not understood: {problem}"].add(device)
    for result in report.results:
        if result.outcome is Outcome.NOT_CHECKED and result.device not in snapshot.unreadable:
            unread[result.reason].add(result.device)
    return Review(
        odd_ones=tuple(each for each in report.findings if each.code != "unreadable"),
        owners=_remarks(owners),
        unread=_remarks(unread),
    )


def _owner(topology: Topology, ref: PortRef) -> str | None:
    port = topology.ports.get(ref)
    return port.owner if port else None


def _remarks(devices: dict[str, set[str]]) -> tuple[Remark, ...]:
    return tuple(Remark(text=text, devices=tuple(sorted(names))) for text, names in devices.items())
