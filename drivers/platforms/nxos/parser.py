"""Turns configuration commands into the model, in the order in which the switch would run them.

So printed configurations, input forms with ranges and repeated blocks, and a plan's own lines
all go the same way.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from ipaddress import ip_interface

from drivers.config_text import ConfigLine, config_lines, expand_numbers
from drivers.errors import UnreadableOutput
from drivers.platforms.nxos import names
from drivers.platforms.nxos.model import DEFAULT_CLASS, Config, Entry, Family, Lines
from lossless.wording import ranges

ALL_VLANS = "1-4094"
MAX_RANGE_EXPANSION = 1_000_000
# Set on a block with a line that could not be understood. Its value is the lines' opening words.
UNREADABLE = "unreadable"


class _Keys:
    """Finds the setting that a line makes. Each pattern has the line's opening words, then the rest."""

    def __init__(self, patterns: dict[str, tuple[str, str]]) -> None:
        self._keys = list(patterns)
        self._opening = re.compile("|".join(f"({opening})(?: |$)" for opening, _ in patterns.values()))
        self._whole = {key: re.compile(f"(?:{opening}){rest}") for key, (opening, rest) in patterns.items()}

    def key_of(self, line: str) -> str | None:
        match = self._opening.match(line.removeprefix("no "))
        return self._keys[match.lastindex - 1] if match and match.lastindex else None

    def store(self, lines: Lines, line: str) -> str | None:
        """Returns the key. Raises ValueError for a known setting in a form that is not."""
        key = self.key_of(line)
        if key and line.startswith("no "):
            lines.pop(key, None)
        elif key:
            if not self._whole[key].fullmatch(line):
                raise ValueError(f"its {key} line is in an unfamiliar form")
            lines[key] = line
        return key


_NUMBER = r" [0-9]{1,5}"
_VLAN = r" (?:[1-9][0-9]{0,2}|[1-3][0-9]{3}|40[0-8][0-9]|409[0-4])"
_POLICY_SLOTS = {
    slot: (f"service-policy type {slot}", r" \S+(?: no-stats)?")
    for slot in ("qos input", "queuing input", "queuing output", "network-qos")
}
_WATCHDOG = {"watchdog": ("priority-flow-control watch-dog-interval", " .+")}
_SYSTEM_KEYS = _Keys(_POLICY_SLOTS)
_GLOBAL_KEYS = _Keys(
    {
        **_WATCHDOG,
        "pfc override": ("priority-flow-control override-interface mode off", ""),
        "lldp": ("feature lldp", ""),
        "jumbomtu": ("system jumbomtu", _NUMBER),
        "tag native": ("vlan dot1[qQ] tag native", ".*"),
        "default shutdown": ("system default switchport shutdown", ""),
        "vpc domain": ("vpc domain", _NUMBER),
    }
)
_INTERFACE_KEYS = _Keys(
    {
        **_POLICY_SLOTS,
        **_WATCHDOG,
        "mtu": ("mtu", _NUMBER),
        "mode": ("switchport mode", r" \S+.*"),
        "access": ("switchport access vlan", _VLAN),
        "native": ("switchport trunk native vlan", _VLAN),
        "pfc": ("priority-flow-control mode", " (?:on|off|auto)(?: send-tlv)?"),
        "pause receive": ("flowcontrol receive", " (?:on|off|desired)"),
        "pause send": ("flowcontrol send", " (?:on|off|desired)"),
        "channel-group": ("channel-group", " [1-9][0-9]{0,3}(?: .*)?"),
        "vpc": ("vpc(?= [0-9]| peer-link|$)", f"(?:{_NUMBER}| peer-link)?"),
        "dot1q": ("encapsulation dot1[qQ]", _VLAN),
        "profile": ("inherit port-profile", r" \S+"),
        "speed": ("speed", ".*"),
        "fec": ("fec", ".*"),
        "description": ("description", ".*"),
    }
)
_ENTRY_KEYS = _Keys(
    {
        "group": ("set qos-group", " [0-7]"),
        "mtu": ("mtu", _NUMBER),
        "headroom": ("pause buffer-size", " [0-9]{1,9}(?: .*)?"),
        "pause": ("pause", ".*"),
        "share": ("bandwidth(?: remaining)? percent", " (?:100|[0-9]{1,2})"),
        "rate": ("bandwidth", ".*"),
        "strict": ("priority", "(?: level [0-9])?"),
        "ecn": ("random-detect|afd|congestion-control", ".*"),
        "action": ("set|police", ".*"),
    }
)

_MAP = re.compile(
    r"(class|policy)-map (?:type (\S+) )?(?:match-(?:any|all|first) )?(\S+)(?: match-(?:any|all))?"
)
_CLASS = re.compile(r"class (?:type \S+ )?(\S+)(?: insert-before (?:type \S+ )?(\S+))?")
_VLAN_BLOCK = re.compile(r"vlan ([0-9][0-9, -]*)")
_ALLOWED = re.compile(r"(no )?switchport trunk allowed vlan(?: (add|remove|except))?(?: (.*))?")
_ADDRESS = re.compile(r"ip(?:v6)? address (\S+/[0-9]+|[0-9.]+ [0-9.]+)( secondary)?.*")
_SOURCE_VLAN = re.compile(
    r"(?:ntp|logging|snmp-server|ip (?:tacacs|radius|ssh)) source-interface (?:\S+ )?[Vv]lan ?([0-9]{1,4})\b"
)
_MANAGEMENT_NAME = re.compile(r"name .*(?:mgmt|management)", re.IGNORECASE)
_OTHER_BLOCK = re.compile(r"(?:router|line|vrf context|vpc domain|route-map|control-plane|\S+ access-list)\b")
_NXOS_ONLY = re.compile(
    r"feature (?:lldp|lacp|vpc|interface-vlan|nxapi|bgp|ospf|scp-server|telnet)$"
    r"|boot (?:nxos|kickstart) |vdc \S+ id "
    r"|version [0-9.]+\([0-9a-z]+\)(?:[A-Z]+[0-9]\(| Bios|$)|class type \S+ c-(?:8q-nq|nq|out-)"
)
_NXOS_LIKE = re.compile(r"interface [Ee]thernet ?[0-9]+/[0-9]|policy-map type (?:qos|queuing|network-qos) ")
_OTHER_VENDOR = re.compile(
    r"interface (?:Management|mgmt ?1/|\w*Gig|Ethernet[0-9]+$|Port-Channel|breakout [0-9])|transceiver qsfp"
    r"|priority-flow-control (?:on|priority)|dcb |trust(?:-map)? d|qos-map |qos trust|no aaa root|os10"
    r"|interface ethernet [0-9/-]+ [a-z]|ip vrf default|service routing protocols|flowcontrol transmit"
)

Handler = Callable[[str], object]


def parse(text: str) -> "Parser":
    """Raises UnreadableOutput unless the text is an NX-OS configuration."""
    lines = list(config_lines(text))

    def has(pattern: re.Pattern[str]) -> bool:
        return any(pattern.match(line.text) for line in lines)

    if not has(_NXOS_ONLY) and (not has(_NXOS_LIKE) or has(_OTHER_VENDOR)):
        raise UnreadableOutput("This is not an NX-OS configuration. Give the output of show running-config.")
    parser = Parser(Config())
    # A configuration pasted from a page can be indented as a whole, or not at all.
    margins = (line.indent for line in lines if line.text.startswith(("interface ", "policy-map ")))
    parser.run(lines, margin=min(margins, default=0))
    parser.finish()
    return parser


@lru_cache(maxsize=256)
def vlan_numbers(text: str) -> frozenset[int]:
    return expand_numbers({"none": "", "all": ALL_VLANS}.get(text, text), 4094) - {0}


def family_named_in(class_names: Iterable[str]) -> Family | None:
    found = " ".join(class_names)
    return (
        "8q" if re.search(r"\bc-(out-)?8q-", found) else "4q" if re.search(r"\bc-(nq|out-q)", found) else None
    )


class Parser:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.problems: list[str] = []
        # The interfaces of the block being read.
        self.open_interfaces: list[str] = []
        self._handler: Handler | None = None
        self._header = ""
        self._entry: Entry | None = None
        self._entries: dict[str, dict[str, Entry]] = {}
        self._profiles: dict[str, Lines] = {}
        self._named_management: set[int] = set()
        self._default_switchport: bool | None = None
        self._expanded = 0

    def run(self, lines: list[ConfigLine], *, margin: int) -> None:
        flat = len({line.indent for line in lines}) == 1
        for indent, line in lines:
            try:
                command = line if line.startswith("description ") else line.partition(" ! ")[0]
                self._take(command, nested=indent > margin, flat=flat)
            except ValueError as error:
                self._give_up_on(line, str(error))

    def finish(self) -> None:
        config = self.config
        for lag in config.members():
            config.interfaces.setdefault(lag, {})
        for name, lines in config.interfaces.items():
            if "profile" in lines:
                inherited = self._profiles.get(lines["profile"].split()[-1], {UNREADABLE: "other"})
                config.interfaces[name] = inherited | lines
        config.management_vlans |= {
            vlan for vlan in self._named_management if "address" in config.interfaces.get(f"Vlan{vlan}", {})
        }
        # A switch prints only what differs from its default.
        printed = {lines.get("switchport") for lines in config.interfaces.values()} - {None}
        default = self._default_switchport
        config.routed_by_default = printed == {"switchport"} if default is None else not default
        config.family = self._family()

    def _take(self, line: str, *, nested: bool, flat: bool) -> None:
        if not nested and self._open_block(line):
            return
        # A checkpoint file does not indent the match lines of built-in classes.
        inside = nested or flat or line.startswith("match ")
        if self._handler and inside:
            self._handler(line)
        elif not nested:
            self._enter("", None)
            self._global_line(line)

    def _enter(self, header: str, handler: Handler | None, interfaces: Iterable[str] = ()) -> None:
        self._header, self._handler, self._entry = header, handler, None
        self.open_interfaces = list(interfaces)

    def _open_block(self, line: str) -> bool:
        config = self.config
        if line.startswith(("interface ", "int ")):
            self._enter(line, None)
            ports = names.interfaces(line.partition(" ")[2])
            blocks = [config.interfaces.setdefault(port, {}) for port in ports]
            self._enter(line, partial(self._interface_line, blocks), ports)
        elif line.startswith("port-profile "):
            self._enter(
                line, partial(self._interface_line, [self._profiles.setdefault(line.split()[-1], {})])
            )
        elif match := _MAP.fullmatch(line):
            self._open_map(line, match[1], f"{match[2] or 'qos'} {match[3]}")
        elif match := _VLAN_BLOCK.fullmatch(line):
            self._enter(line, None)
            vlans = vlan_numbers(match[1])
            config.vlans |= vlans
            self._enter(line, partial(self._vlan_line, vlans))
        elif line == "system qos":
            self._enter(line, partial(_SYSTEM_KEYS.store, config.system_qos))
        elif line in ("exit", "end") or _OTHER_BLOCK.match(line):
            self._global_line(line)
            if line == "exit" and self._entry:
                self._entry = None
            else:
                self._enter("", None)
        else:
            return False
        return True

    def _open_map(self, line: str, kind: str, key: str) -> None:
        if not key.startswith(("qos ", "queuing ", "network-qos ")):
            self._enter(line, lambda _: None)
        elif kind == "class":
            self._enter(line, partial(_class_map_line, self.config.class_maps.setdefault(key, [])))
        else:
            entries = self.config.policies.setdefault(key, [])
            if key not in self._entries:
                self._entries[key] = {entry.name: entry for entry in entries}
            self._enter(line, partial(self._policy_line, entries, self._entries[key]))

    def _global_line(self, line: str) -> None:
        config = self.config
        keyword, _, rest = line.partition(" ")
        if keyword in ("hostname", "switchname") and rest:
            config.hostname = rest.split()[0]
        elif keyword == "version" and rest:
            config.version = rest.split()[0]
        elif line.startswith("boot kickstart "):
            config.lines["kickstart"] = "n7000" if "n7" in rest else "fixed"
        elif line.removeprefix("no ") == "system default switchport":
            self._default_switchport = keyword != "no"
        elif keyword == "no" and (match := _VLAN_BLOCK.fullmatch(rest)):
            config.vlans -= vlan_numbers(match[1])
        elif match := _SOURCE_VLAN.match(line):
            config.management_vlans.add(int(match[1]))
        else:
            _GLOBAL_KEYS.store(config.lines, line)

    def _vlan_line(self, vlans: frozenset[int], line: str) -> None:
        if line in ("shutdown", "state suspend"):
            self.config.stopped_vlans |= vlans
        elif line in ("no shutdown", "state active"):
            self.config.stopped_vlans -= vlans
        elif _MANAGEMENT_NAME.match(line):
            self._named_management |= vlans

    def _interface_line(self, blocks: list[Lines], line: str) -> None:
        self._expanded += len(blocks) - 1
        if self._expanded > MAX_RANGE_EXPANSION:
            raise UnreadableOutput(f"Its interface ranges stand for over {MAX_RANGE_EXPANSION:,} lines.")
        if line in ("management", "vrf member management"):
            self.config.management_vlans.update(
                int(name[4:]) for name in self.open_interfaces if name[4:].isdigit() and name[0] == "V"
            )
        # The type defaults to qos.
        line = line.replace("service-policy input ", "service-policy type qos input ")
        for lines in blocks:
            _store_on_interface(lines, line)

    def _policy_line(self, entries: list[Entry], by_name: dict[str, Entry], line: str) -> None:
        if match := _CLASS.fullmatch(line):
            name, before = match.groups()
            if name not in by_name:
                by_name[name] = Entry(name=name)
                place = entries.index(by_name[before]) if before in by_name else len(entries)
                if not before and entries and entries[-1].name == DEFAULT_CLASS and " qos " in self._header:
                    place -= 1
                entries.insert(place, by_name[name])
            self._entry = by_name[name]
        elif line.startswith("no class "):
            if removed := by_name.pop(line.split()[-1], None):
                entries.remove(removed)
        elif self._entry:
            _ENTRY_KEYS.store(self._entry.lines, line)

    def _give_up_on(self, line: str, reason: str) -> None:
        self.problems.append(f"could not be read at {self._header[:80] or 'the top level'!r}: {reason}")
        for name in self.open_interfaces:
            lines = self.config.interfaces[name]
            keyword = line.split()[0] if line.startswith(("mtu", "switchport")) else "other"
            lines[UNREADABLE] = " ".join(sorted({keyword, *lines.get(UNREADABLE, "").split()}))
        if self._entry:
            self._entry.lines[UNREADABLE] = ""
        elif self._header.startswith("system qos"):
            self.config.system_qos[UNREADABLE] = ""

    def _family(self) -> Family | None:
        """By the classes of the attached policies if there are any, since `all` output lists both kinds."""
        config = self.config
        attached = [
            f"queuing {config.attached('queuing output')}",
            f"network-qos {config.attached('network-qos')}",
        ]
        own = [key for key in config.policies if " default-" not in key]
        for keys in (attached[:1], attached, own, config.policies):
            if family := family_named_in(
                entry.name for key in keys for entry in config.policies.get(key, ())
            ):
                return family
        self_named = any(key.startswith("queuing ") and " c-" not in key for key in config.class_maps)
        if config.lines.get("kickstart") == "n7000":
            return None
        if self_named or "kickstart" in config.lines or re.search(r"\)[UNA]", config.version or ""):
            return "self_named"
        return None


def _class_map_line(matches: list[str], line: str) -> None:
    if line.startswith("match "):
        matches.append(line)
    elif line.startswith("no match "):
        with suppress(ValueError):
            matches.remove(line.removeprefix("no "))


def _store_on_interface(lines: Lines, line: str) -> None:
    if (key := line.removeprefix("no ")) in ("switchport", "shutdown"):
        lines[key] = line
        if line == "no switchport":
            for gone in ("mode", "access", "native", "allowed"):
                lines.pop(gone, None)
    elif match := _ALLOWED.fullmatch(line):
        if match[1]:
            lines.pop("allowed", None)
        else:
            allowed = _allowed(lines.get("allowed", "all").split()[-1], match[2], match[3] or "?")
            lines["allowed"] = f"switchport trunk allowed vlan {allowed}"
    elif match := _ADDRESS.fullmatch(line):
        with suppress(ValueError):
            address = ip_interface(match[1].replace(" ", "/"))
            primary = address.version == 4 and not match[2]
            lines["address" if primary else f"address {address}"] = str(address)
    else:
        _INTERFACE_KEYS.store(lines, line)


@lru_cache(maxsize=256)
def _allowed(current: str, operation: str | None, given: str) -> str:
    vlans = vlan_numbers(given)
    if operation == "add":
        vlans |= vlan_numbers(current)
    elif operation:
        vlans = vlan_numbers(current if operation == "remove" else "all") - vlans
    return ranges(vlans) or "none"
