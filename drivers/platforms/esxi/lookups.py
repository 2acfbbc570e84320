"""Names that ESXi picks only while a step runs. A plan shows each in words, and `resolve` looks it up."""

import re
from collections.abc import Callable
from shlex import quote
from typing import NamedTuple

from drivers.access import Channel
from drivers.errors import Rejected
from drivers.platforms.esxi import commands, read_storage
from drivers.sections import Sections

_PLACEHOLDER = re.compile(r"'<(iSER adapter on|NVMe adapter on|controller at|each new disk of) ([\w.:-]+)>'")
_ANY_NUMBER = "each new disk of"


class _Lookup(NamedTuple):
    commands: tuple[str, ...]
    find: Callable[[Sections, str], list[str]]


def iser_adapter(nic: str) -> str:
    return f"<iSER adapter on {nic}>"


def nvme_adapter(nic: str) -> str:
    return f"<NVMe adapter on {nic}>"


def controller(address: str) -> str:
    return f"<controller at {address}>"


def new_disks(iqn: str) -> str:
    return f"<{_ANY_NUMBER} {iqn}>"


_LOOKUPS = {
    "iSER adapter on": _Lookup(
        (commands.ISCSI_ADAPTERS, commands.ISCSI_UPLINKS),
        lambda found, nic: [name for on, name in read_storage.iser_adapters(found).items() if on == nic],
    ),
    "NVMe adapter on": _Lookup(
        (commands.NVME_ADAPTERS,),
        lambda found, nic: [name for on, name in read_storage.nvme_adapters(found).items() if on == nic],
    ),
    "controller at": _Lookup(
        (commands.NVME_CONTROLLERS,),
        lambda found, address: [
            row["Controller Number"] for at, row in read_storage.controllers(found) if at == address
        ],
    ),
    _ANY_NUMBER: _Lookup(
        (commands.PATHS, commands.DISKS),
        lambda found, iqn: [
            name for name, disk in read_storage.unbalanced_disks(found).items() if iqn in disk.targets
        ],
    ),
}


def resolve(channel: Channel, line: str) -> list[str]:
    """The lines to run in place of a planned one. Raises Rejected unless each name is found, and only once."""
    asked = {match[0]: (match[1], match[2]) for match in _PLACEHOLDER.finditer(line)}
    if not asked:
        return [line]
    needed = dict.fromkeys(command for kind, _ in asked.values() for command in _LOOKUPS[kind].commands)
    sections, lines = commands.run(channel, needed, "Look up names"), [line]
    for placeholder, (kind, subject) in asked.items():
        names = _LOOKUPS[kind].find(sections, subject)
        if sections.problems or (kind != _ANY_NUMBER and len(names) != 1):
            raise Rejected(
                line, " ".join(sections.problems) or f"Found {len(names)} of {placeholder}, not one."
            )
        lines = [each.replace(placeholder, quote(name)) for each in lines for name in names]
    return lines
