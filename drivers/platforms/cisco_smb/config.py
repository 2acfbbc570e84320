"""What a running or startup configuration says of each port."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Interface

from drivers.config_text import config_lines, expand_numbers, plain_text
from drivers.errors import UnreadableOutput
from drivers.platforms.cisco_smb.cli import PAGER, port_name
from lossless.state import Address, Pause, Settings
from lossless.values import UNSUPPORTED

# Jumbo frames are on or off for the whole switch. Every model then carries at least this much.
JUMBO_MTU, STANDARD_MTU = 9000, 1500
NO_DCB = Settings.model_validate(
    dict.fromkeys(
        (
            "pfc_priorities",
            "lossless_mtu",
            "ets_percent",
            "ecn",
            "watchdog",
            "headroom_bytes",
            "willing",
            "sends_dcbx",
        ),
        UNSUPPORTED,
    )
)

_HEADER = re.compile(r"^[ \t]*config-file-header[ \t]*$", re.MULTILINE)
_RELEASE = re.compile(r"v(([0-9]{1,2})\.[0-9.]{1,20}) / .*")
_ENDING = re.compile(r"^[ \t]*![ \t]*\n{1,3}[ \t]*exit[ \t]*$", re.MULTILINE)
_PAGER_RESIDUE = re.compile(rf"{re.escape(PAGER)} ?(?:\n {{1,80}}\n)?")
_PAUSE: dict[str, Pause | None] = {"on": "both", "off": "off", "auto": None}
_HIGHEST_VLAN = 4094
_EVERY_VLAN = (1 << _HIGHEST_VLAN + 1) - 2


@dataclass
class Interface:
    description: str = ""
    enabled: bool = True
    lag: str | None = None
    pause: Pause | None = "off"
    mode: str | None = None
    # By mode: its untagged VLAN, and the bit of each VLAN that it allows.
    untagged: dict[str, int] = field(default_factory=dict)
    allowed: dict[str, int] = field(default_factory=dict)


class Config:
    """Raises UnreadableOutput for another platform's, and for one that is cut short or garbled."""

    def __init__(self, text: str) -> None:
        text = _PAGER_RESIDUE.sub("", plain_text(text))
        header = _HEADER.search(text)
        if not header:
            raise UnreadableOutput(
                "It has no `config-file-header`, so it is not a Cisco Small Business configuration."
            )
        if not _ENDING.search(text):
            raise UnreadableOutput("It lacks the `exit` after the last interface, so it is incomplete.")
        self.hostname: str | None = None
        self.version: str | None = None
        self.jumbo = False
        self.vlans = {1}
        self.gateways: list[Address] = []
        self.interfaces: dict[str, Interface] = {}
        self._default_vlan = 1
        # Release 2 changed the defaults: from trunks that allow nothing, to access ports and trunks that allow all.
        self._modern = False
        self._port: Interface | None = None
        self._vlan: int | None = None
        for line in config_lines(text[header.end() :]):
            try:
                self._take(line.text)
            except ValueError:
                raise UnreadableOutput(f"The line {line.text[:80]!r} is not understood.") from None
        if self.version is None:
            raise UnreadableOutput("Its header names no release, on which the defaults depend.")

    def settings(self, name: str) -> Settings:
        own = self.interfaces.get(name, Interface())
        port = self.interfaces.get(own.lag, Interface()) if own.lag else own
        settings = NO_DCB.replace(mtu=JUMBO_MTU if self.jumbo else STANDARD_MTU, pause=port.pause)
        mode = port.mode or ("access" if self._modern else "trunk")
        if mode not in ("access", "trunk", "general"):
            return settings
        untagged = port.untagged.get(mode, self._default_vlan)
        allowed = self._allowed(port, mode)
        tagged = (
            sorted(vlan for vlan in self.vlans if allowed >> vlan & 1 and vlan != untagged) if allowed else ()
        )
        return settings.replace(untagged_vlan=untagged, tagged_vlans=tuple(tagged))

    def _allowed(self, port: Interface, mode: str) -> int:
        return port.allowed.get(mode, _EVERY_VLAN if self._modern and mode == "trunk" else 0)

    def _take(self, line: str) -> None:
        match line.split():
            case ["interface", "vlan", number]:
                self._port, self._vlan = None, _vlan(number)
            case ["interface", *spelt]:
                name = port_name("".join(spelt))
                self._port = self.interfaces.setdefault(name, Interface()) if name else None
                self._vlan = None
            case ["exit"]:
                self._port = self._vlan = None
            case words if self._port:
                self._take_for_port(self._port, words)
            case ["ip", "address", address, mask] if self._vlan:
                with suppress(ValueError):
                    cidr = IPv4Interface(f"{address}/{mask.lstrip('/')}").with_prefixlen
                    self.gateways.append(Address(cidr=cidr, vlan=self._vlan))
            case ["hostname", name]:
                self.hostname = name
            case ["port", "jumbo-frame"]:
                self.jumbo = True
            case ["default-vlan", "vlan", number]:
                self._default_vlan = _vlan(number)
                self.vlans.add(self._default_vlan)
            case ["vlan", numbers, *_] if numbers[0].isdigit():
                self.vlans |= expand_numbers(numbers, _HIGHEST_VLAN) - {0}
            case _ if self.version is None and (release := _RELEASE.fullmatch(line)):
                self.version, self._modern = release[1], int(release[2]) >= 2

    def _take_for_port(self, port: Interface, words: list[str]) -> None:
        match words:
            case ["description", *text]:
                port.description = " ".join(text).strip('"')
            case ["shutdown"]:
                port.enabled = False
            case ["flowcontrol", choice]:
                port.pause = _PAUSE.get(choice)
            case ["channel-group", number, *_]:
                port.lag = port_name(f"Po{number}")
            case ["no", "switchport"]:
                port.mode = "routed"
            case ["switchport", "mode", mode, *_]:
                port.mode = mode
            case (
                ["switchport", "access" as mode, "vlan", number]
                | ["switchport", "trunk" as mode, "native", "vlan", number]
                | ["switchport", "general" as mode, "pvid", number]
            ):
                port.untagged[mode] = 0 if number in ("none", "4095") else _vlan(number)
            case ["switchport", "trunk" | "general" as mode, "allowed", "vlan", *change]:
                port.allowed[mode] = _changed(self._allowed(port, mode), change)


def _changed(allowed: int, change: list[str]) -> int:
    match change:
        case ["all"]:
            return _EVERY_VLAN
        case ["none"]:
            return 0
        case ["remove", numbers] | ["add", numbers, "untagged"]:
            return allowed & ~_bits(numbers)
        case ["add", numbers, *_]:
            return allowed | _bits(numbers)
        case ["except", numbers]:
            return _EVERY_VLAN & ~_bits(numbers)
        case [numbers]:
            return _bits(numbers)
    raise ValueError(change)


def _bits(numbers: str) -> int:
    return (
        _EVERY_VLAN if numbers == "all" else sum(1 << vlan for vlan in expand_numbers(numbers, _HIGHEST_VLAN))
    )


def _vlan(text: str) -> int:
    if not 1 <= int(text) <= _HIGHEST_VLAN:
        raise ValueError(text)
    return int(text)
