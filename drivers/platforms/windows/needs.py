"""Works out what each adapter has to provide for the ports that are wanted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from drivers.platforms.windows.cmdlets import Declined
from drivers.platforms.windows.host import Host
from drivers.platforms.windows.settings import stored_mtu
from lossless.wanted import Wanted
from lossless.wording import SETTING_LABELS

T = TypeVar("T")

_PASSED_DOWN = ("pfc_priorities", "pause", "willing", "transport")


def agreed(values: Iterable[T | None], setting: str, where: str) -> T | None:
    given = [value for value in values if value is not None]
    if any(value != given[0] for value in given):
        raise Declined(
            f"{SETTING_LABELS[setting]} is set once for {where}, and its networks want different values. "
            "Give them profiles that agree."
        )
    return given[0] if given else None


def shares(wanted: Sequence[Wanted], where: str) -> dict[int, int]:
    tables = [each.ets_percent or {} for each in wanted]
    priorities = sorted({priority for table in tables for priority in table})
    return {
        priority: agreed((table.get(priority) for table in tables), "ets_percent", where) or 0
        for priority in priorities
    }


def uses_dcb(wanted: Wanted) -> bool:
    return bool(wanted.pfc_priorities or wanted.ets_percent)


def physical_needs(host: Host, wanted: Mapping[str, Wanted]) -> dict[str, Wanted]:
    """A physical port's own wishes, together with those of the vNICs that may use it."""
    users = defaultdict(list)
    for name, each in wanted.items():
        for port in host.beneath(name):
            users[port].append(each)
    needs = {}
    for port, wishes in sorted(users.items()):
        own = wanted.get(port, Wanted())
        largest = max(each.mtu or 0 for each in wishes)
        needs[port] = own.replace(
            mtu=own.mtu or (largest if largest > (stored_mtu(host.nics[port]) or 0) else None),
            ets_percent=shares(wishes, port) or None,
            pfc_tolerated=tuple(sorted({priority for each in wishes for priority in each.pfc_tolerated})),
            **{name: agreed((getattr(each, name) for each in wishes), name, port) for name in _PASSED_DOWN},
        )
    return needs
