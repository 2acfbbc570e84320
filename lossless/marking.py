"""How a storage frame is marked, and the priority that a port files it under."""

from typing import NamedTuple

from lossless.profile import Profile
from lossless.state import Settings
from lossless.values import UNSUPPORTED, known


class Marking(NamedTuple):
    """None is a value that was not read. An untagged frame has no 802.1p field, whatever `pcp` holds."""

    tagged: bool
    pcp: int | None
    dscp: int | None

    def __str__(self) -> str:
        pcp, dscp = ("unknown" if value is None else value for value in (self.pcp, self.dscp))
        return f"802.1p {pcp}, DSCP {dscp}" if self.tagged else f"untagged, DSCP {dscp}"


def as_designed(profile: Profile, *, tagged: bool) -> Marking:
    return Marking(tagged, profile.storage_priority, profile.storage_dscp or 0)


def as_sent(settings: Settings, *, tagged: bool) -> Marking:
    """What a host or target puts on its RDMA frames. A field that it cannot set stays 0."""
    dscp = 0 if settings.rdma_dscp == UNSUPPORTED else settings.rdma_dscp
    if settings.rdma_priority != UNSUPPORTED:
        return Marking(tagged, settings.rdma_priority, dscp)
    by_dscp = settings.trust in ("dscp", "both")
    return Marking(tagged, _by_dscp(settings, dscp) if by_dscp else 0, dscp)


def lands_on(settings: Settings, marking: Marking) -> int | None:
    """The priority that an arriving frame gets, or None if that is unknown."""
    if settings.trust is None:
        return None
    if settings.trust == "none":
        return 0
    if settings.trust in ("dscp", "both"):
        priority = _by_dscp(settings, marking.dscp)
        if settings.trust == "dscp" or priority != 0:
            return priority
    if not marking.tagged:
        return 0
    if marking.pcp is None or settings.pcp_map == UNSUPPORTED:
        return marking.pcp
    return None if settings.pcp_map is None else settings.pcp_map.get(marking.pcp, 0)


def _by_dscp(settings: Settings, dscp: int | None) -> int | None:
    table = known(settings.dscp_map)
    if table is None:
        return None
    if dscp is None:
        return None if any(table.values()) else 0
    return table.get(dscp, 0)


def is_lossless(settings: Settings, priority: int) -> bool:
    """Whether a port is known to pause a priority, by PFC or by global pause."""
    return priority in (known(settings.pfc_priorities) or ()) or settings.pause == "both"
