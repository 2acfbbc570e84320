"""Where cables differ from their plan, and the least that puts them right."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lossless.snapshot import Link
from lossless.values import PortRef


class Misplacement(NamedTuple):
    """One port whose cable is wrong, or two whose cables are swapped."""

    ports: tuple[PortRef, ...]
    planned: tuple[PortRef, ...]
    observed: tuple[PortRef, ...]
    fix: str

    @property
    def involved(self) -> set[PortRef]:
        return {*self.ports, *self.planned, *self.observed}


def far_ends(links: Iterable[Link]) -> dict[PortRef, PortRef]:
    return {near: far for link in links for near, far in ((link.a, link.b), (link.b, link.a))}


def misplacements(
    planned: Mapping[PortRef, PortRef], observed: Mapping[PortRef, PortRef], ends: Iterable[str] = ()
) -> list[Misplacement]:
    """Both map each port to its far end. A fault is placed on one of the devices `ends` where it can be."""
    preferred = set(ends)
    found: list[Misplacement] = []
    done: set[PortRef] = set()
    wrong = [port for port, far in planned.items() if observed.get(port, far) != far]
    for port in sorted(wrong, key=lambda port: (port.device not in preferred, port)):
        if port not in done:
            found.append(_explain(port, planned, observed))
            done.update(found[-1].ports, found[-1].planned)
    return found


def _explain(
    port: PortRef, planned: Mapping[PortRef, PortRef], observed: Mapping[PortRef, PortRef]
) -> Misplacement:
    meant, seen = planned[port], observed[port]
    rival = planned.get(seen)
    if rival is None or observed.get(rival) != meant:
        return Misplacement((port,), (meant,), (seen,), f"Move the cable of {port} from {seen} to {meant}.")
    # Swapping at either end is right, and two ports of one device are the nearest together.
    pair = (meant, seen) if meant.device == seen.device and port.device != rival.device else (port, rival)
    one, other = sorted(pair)
    return Misplacement(
        (one, other),
        (planned[one], planned[other]),
        (observed[one], observed[other]),
        f"Swap these two: the cables in {one} and {other}.",
    )
