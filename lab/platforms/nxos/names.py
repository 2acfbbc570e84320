"""Interface names, as typed and as printed."""

import re

_KINDS = ("Ethernet", "port-channel", "Vlan", "loopback", "mgmt")
_RANGE = re.compile(r"([a-z][a-z-]*) ?((?:\d+/)*)(\d+)(\.\d+)?(?: ?- ?(?:[a-z]+ ?)?(?:\d+/)*(\d+))?")
_LONGEST_RANGE = 4096


def expand(text: str) -> list[str]:
    """Full names for a list such as "e1/1-4, po10". Raises ValueError."""
    names = []
    for part in text.lower().split(","):
        found = _RANGE.fullmatch(part.strip())
        kinds = [kind for kind in _KINDS if found and kind.lower().startswith(found[1])]
        if not found or not kinds:
            raise ValueError(part)
        numbers = range(int(found[3]), int(found[5] or found[3]) + 1)
        if not 0 < len(numbers) <= _LONGEST_RANGE:
            raise ValueError(part)
        names += [f"{kinds[0]}{found[2]}{number}{found[4] or ''}" for number in numbers]
    return names


def argument(words: list[str]) -> tuple[list[str], int]:
    """The longest run of words that is a list of interfaces."""
    for used in range(len(words), 0, -1):
        try:
            return expand(" ".join(words[:used])), used
        except ValueError:
            continue
    raise ValueError(words[0])


def short(name: str) -> str:
    return name.replace("Ethernet", "Eth").replace("port-channel", "Po")


def dotted(mac: str) -> str:
    return bytes.fromhex(mac.replace(":", "")).hex(".", 2)
