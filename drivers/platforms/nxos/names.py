"""How NX-OS spells interfaces, and which names are safe to send back to it."""

import re

from drivers.drafting import Refusal

MAX_PORTS_IN_RANGE = 512

_KINDS = ("Ethernet", "port-channel", "Vlan", "mgmt", "loopback")
_INTERFACE = re.compile(
    r"([a-z][a-z-]{0,11}) ?((?:[0-9]{1,6}/){0,2})([0-9]{1,6})(\.[0-9]{1,4})?"
    r"(?: ?- ?(?:[a-z]{1,8} ?)?((?:[0-9]{1,6}/){0,2})([0-9]{1,6}))?",
    re.IGNORECASE,
)
_OBJECT_NAME = re.compile(r"[A-Za-z0-9][\w.:+-]{0,63}", re.ASCII)
_ARGUMENTS = re.compile(r"[\w .,:+/-]+", re.ASCII)


def interfaces(text: str) -> list[str]:
    """The full names in "Eth1/1", "Ethernet 1/1-1/16" or "e1/1-4, po5". Other kinds are left out.

    Raises ValueError for a range that cannot be expanded.
    """
    names: list[str] = []
    for part in text.split(","):
        match = _INTERFACE.fullmatch(part.strip())
        kind = match and next((each for each in _KINDS if each.lower().startswith(match[1].lower())), None)
        if not match or not kind:
            continue
        _, slot, first, subinterface, last_slot, last = match.groups("")
        numbers = range(int(first), int(last or first) + 1)
        if last_slot not in ("", slot) or not 0 < len(numbers) <= MAX_PORTS_IN_RANGE - len(names):
            raise ValueError(f"{part.strip()!r} is not a range of ports on one module")
        names += (f"{kind}{slot}{number}{subinterface}" for number in numbers)
    return names


def full_name(text: object) -> str | None:
    """The one interface that a reply names."""
    try:
        (name,) = interfaces(str(text))
    except ValueError:
        return None
    return name


def short_name(name: str) -> str:
    return name.replace("Ethernet", "Eth").replace("port-channel", "Po")


def is_data_port(name: str) -> bool:
    return name.startswith(("Ethernet", "port-channel")) and "." not in name


def sendable_name(name: str) -> str:
    return _sendable(_OBJECT_NAME, name)


def sendable_line(line: str) -> str:
    """NX-OS gives `;`, `|`, `>`, `?` and `$(...)` meanings of their own."""
    return _sendable(_ARGUMENTS, line)


def _sendable(pattern: re.Pattern[str], text: str) -> str:
    if not pattern.fullmatch(text):
        raise Refusal(f"{text[:80]!r} holds characters that Dropless will not send. Rename it on the switch.")
    return text
