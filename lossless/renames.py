"""Recognises a port under a new name."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from lossless.intent import Intent
from lossless.state import Port

Keys = Callable[[Port], Iterable[Hashable]]


def renames(before: Sequence[Port], after: Sequence[Port]) -> dict[str, str]:
    """Old name to new. Ports may trade names, but none takes that of a port which is not accounted for."""
    old_names, new_names = {port.name for port in before}, {port.name for port in after}
    # A bond hands its address from one member to another, which renames neither.
    bonded = new_names & {name for port in (*before, *after) if port.kind == "lag" for name in port.members}
    by_address = _matches(before, after, _hardware)
    moved = {old: new for old, new in by_address.items() if old != new and old not in bonded}
    taken = set(moved.values())
    gone = [port for port in before if port.name not in new_names and port.name not in moved]
    fresh = [port for port in after if port.name not in old_names and port.name not in taken]
    moved |= _matches(gone, fresh, _spellings)
    while blocked := [old for old, new in moved.items() if new in old_names and new not in moved]:
        for old in blocked:
            del moved[old]
    return moved


def _matches(before: Sequence[Port], after: Sequence[Port], keys: Keys) -> dict[str, str]:
    """The pairs that share a key which no third port has."""
    sides: dict[Hashable, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, ports in enumerate((before, after)):
        for port in ports:
            for key in keys(port):
                sides[key][side].add(port.name)
    by_old = {min(old): min(new) for old, new in sides.values() if len(old) == len(new) == 1}
    return {old: new for new, old in {new: old for old, new in by_old.items()}.items()}


def _hardware(port: Port) -> Iterable[Hashable]:
    return [(port.kind, port.mac)] if port.mac and port.mac.strip("0:") else []


def _spellings(port: Port) -> Iterable[Hashable]:
    return [re.sub(r"\s", "", name.casefold()) for name in (port.name, *port.aliases)]


def with_ports_renamed(intent: Intent, device: str, moved: Mapping[str, str]) -> Intent:
    networks = (
        network.replace(
            members=tuple(
                each.replace(port=moved.get(each.port, each.port)) if each.device == device else each
                for each in network.members
            )
        )
        for network in intent.networks
    )
    return intent.replace(networks=tuple(networks))
