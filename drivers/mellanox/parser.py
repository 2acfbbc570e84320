"""Reads a configuration, as the switch lists it or as someone typed it, in linear time."""

import re
from contextlib import suppress
from ipaddress import ip_interface

from drivers.config_text import MAX_CONFIG_CHARACTERS, config_lines
from drivers.errors import UnreadableOutput
from drivers.mellanox import cli
from drivers.mellanox.model import (
    ALL_VLANS,
    EQUAL_BANDWIDTH,
    KINDS,
    UNREADABLE,
    Chip,
    Config,
    Lines,
    allowed_vlans,
)
from drivers.redaction import redact

# Ranges let a short line name thousands of ports.
MAX_PORT_LINES = 2_000_000
MAX_POOLS = 64
MAX_PROBLEMS = 20

_HEADING = re.compile(r'## (?:Running|Active saved|Saved|Inactive saved) database "([^"\n]{0,200})"')
# Releases that open by turning prefix modes off always print some of these, after every port's lines.
_LATE_SECTION = re.compile(
    r"## (?:AAA remote server|Network management|X.509 certificates|Persistent prefix)"
)
_HEADER_FIELD = re.compile(r"## (Hostname|Product release):[ \t]+([\w.-]{1,64})")
_TYPED_AT = re.compile(
    r"^[\w.-]{0,64} ?(?:\[[^\]\n]{1,80}\] )?\(config[^()\n]{0,80}\) ?# ?|^" + cli.PROMPT, re.M
)
_UNQUOTED_BANNER = re.compile(r'banner [\w-]{1,20} [^"\s].*')
_SIGNATURE = re.compile(
    r"(?:no )?(?:cli default prefix-modes enable|roce(?: (?:semi-)?loss(?:less|y))?$|traffic pool \S+ type "
    r"|dcb priority-flow-control (?:enable|mode|priority) ?|dcb ets tc bandwidth "
    r"|interface (?:ethernet|port-channel|mlag-port-channel) [0-9/-]+ (?:no )?"
    r"(?:switchport|mtu|qos|traffic-class|dcb|flowcontrol|speed|shutdown|description|module-type)\b"
    r"|mtu [0-9]+ force$|switchport (?:hybrid|trunk) allowed-vlan |qos trust L[23]$)"
)
_OTHER_CHIP: dict[Chip, re.Pattern[str]] = {
    "switchx": re.compile(r"roce\b|traffic pool |traffic-class [0-7] |qos trust "),
    "spectrum": re.compile(r"dcb ets tc bandwidth |vlan map-priority "),
}
_INTERFACE = re.compile(
    r"(no )?int(?:erface)? (eth(?:ernet)?|port-channel|mlag-port-channel|vlan|mgmt)"
    r" ?([0-9][0-9/-]*)(?: (.*))?"
)
_CAGE = r"([0-9]{1,2})/([0-9]{1,3})(?:/([1-8]))?"
_CAGES = re.compile(rf"{_CAGE}(?:-{_CAGE})?")
_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")
_SHORT_KINDS = {"eth": "Eth", **{kind: short for short, kind in KINDS.items()}}

_THRESHOLD = r"-(?:absolute|relative) [0-9]{1,8}(?:\.[0-9]{1,3})?[KM]?"
# A line, the setting that it is, and its value. Both may use the line's groups.
_PORT_RULES = [
    (re.compile(pattern + r"(?: force)?"), key, value)
    for pattern, key, value in (
        (r"mtu ([0-9]{3,5})", "mtu", "{0}"),
        (r"no mtu", "mtu", ""),
        (r"description (.*)", "description", "{0}"),
        (r"(shutdown|no shutdown)", "shutdown", "{0}"),
        (r"speed ([0-9]{1,6}G?)(?:x[0-9A-Za-z]{1,4})?(?: no-autoneg)?", "speed", "{0}"),
        (r"flowcontrol (receive|send) (on|off)", "{0}", "{1}"),
        (r"no flowcontrol (receive|send)(?: on)?", "{0}", "off"),
        (r"switchport mode (access|hybrid|trunk|access-dcb|dot1q-tunnel)", "mode", "{0}"),
        (r"no switchport mode", "mode", "access"),
        (r"switchport access vlan ([0-9]{1,4})", "access", "{0}"),
        (r"no switchport access vlan", "access", "1"),
        (r"no switchport", "routed", "yes"),
        (r"switchport", "routed", ""),
        (r"channel-group ([0-9]{1,4})(?: mode \w+)?", "lag", "Po{0}"),
        (r"mlag-channel-group ([0-9]{1,4})(?: mode \w+)?", "lag", "Mpo{0}"),
        (r"no (?:mlag-)?channel-group", "lag", ""),
        (r"ipl [0-9]", "ipl", "yes"),
        (r"dcb priority-flow-control mode (on|off|auto)", "pfc", "{0}"),
        (r"no dcb priority-flow-control mode", "pfc", "auto"),
        (r"qos trust (port|L2|L3|both)", "trust", "{0}"),
        (r"no qos trust", "trust", "L2"),
        (r"traffic-class ([0-7]) dcb ets (strict|wrr [0-9]{1,3})", "ets {0}", "{1}"),
        (r"no traffic-class ([0-7]) dcb ets", "ets {0}", ""),
        (
            rf"traffic-class ([0-7]) congestion-control "
            rf"((?:ecn|red|both) minimum{_THRESHOLD} maximum{_THRESHOLD})",
            "ecn {0}",
            "{1}",
        ),
        (r"no traffic-class ([0-7]) congestion-control", "ecn {0}", "none"),
        (r"vlan map-priority ([0-7]) traffic-class ([0-3])", "class {0}", "{1}"),
        (r"no vlan map-priority ([0-7])", "class {0}", ""),
        (r"pfc-wd", "watchdog", "on"),
        (r"no pfc-wd", "watchdog", ""),
        (r"(no lldp transmit|lldp transmit)", "lldp", "{0}"),
        (r"lldp tlv-select (.*)", "tlvs", "{0}"),
        (r"ingress-buffer iPort\.pg([0-9]) map (pool .*)", "buffer {0}", "{1}"),
    )
]
# A line that sets one entry for each of several numbers: the entries' name, and the highest number.
_LIST_RULES = [
    (re.compile(pattern.replace("LIST", "(?P<list>[0-9][0-9 ,-]*)")), key, highest)
    for pattern, key, highest in (
        (r"traffic-class (?P<value>[0-7]) bind switch-priority LIST", "class", 7),
        (r"qos map dscp LIST to switch-priority (?P<value>[0-7])", "dscp", 63),
        (r"no qos map dscp LIST(?P<value>)", "dscp", 63),
        (r"qos map pcp LIST dei 0(?:[ -]1)? to switch-priority (?P<value>[0-7])", "pcp", 7),
        (r"ingress-buffer iPort\.pg(?P<value>[0-9]) bind switch-priority LIST", "group", 7),
    )
]
_ALLOWED = re.compile(
    r"switchport (?:hybrid|trunk) allowed-vlan (?:(all|none)|(?:(add|remove|except) )?(.+))"
)
_ADDRESS = re.compile(r"ip address ([0-9.]{7,15}) ?/? ?([0-9.]{1,15})(?: \w+)?")
_SPLIT = re.compile(r"module-type \S*split-([248])(?: force)?")
# Lines like these that fit no rule would change a setting in a way that cannot be told.
_MATTERS = re.compile(
    r"mtu\b|flowcontrol\b|switchport (?:mode|access vlan|hybrid|trunk)\b|dcb priority-flow-control mode\b"
    r"|qos trust\b|qos map dscp\b|traffic-class \S+ (?:dcb ets|bind|congestion-control)\b|vlan map-priority\b"
)


def _bits(text: str, highest: int) -> int:
    """ "1-3,7" or "1 2 3" with a bit for each number. Raises ValueError."""
    bits = 0
    for part in text.replace(",", " ").split():
        found = _RANGE.fullmatch(part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) <= highest:
            raise ValueError(part)
        bits |= (2 << int(found[2] or found[1])) - (1 << int(found[1]))
    return bits


def _numbers(text: str, highest: int) -> list[int]:
    bits = _bits(text, highest)
    return [number for number in range(bits.bit_length()) if bits >> number & 1]


def parse(text: str, chip: Chip) -> "Parser":
    """Raises UnreadableOutput for anything but this chip's configuration."""
    if len(text) > MAX_CONFIG_CHARACTERS:
        raise UnreadableOutput(f"The configuration is larger than {MAX_CONFIG_CHARACTERS >> 20} MB.")
    text = _TYPED_AT.sub("", cli.without_residue(text).replace("\r", "\n"))
    header = dict(_HEADER_FIELD.findall(text))
    parser = Parser(Config(chip=chip, hostname=header.get("Hostname"), release=header.get("Product release")))
    heading = _HEADING.search(text)
    recognised = heading is not None
    for _, line in config_lines(_UNQUOTED_BANNER.sub("", text)):
        recognised = recognised or _SIGNATURE.match(line) is not None
        parser.run(line)
    if not recognised:
        raise UnreadableOutput("This is not an Onyx or MLNX-OS configuration. Use `show running-config`.")
    parser.database = heading[1] if heading else None
    parser.cut_short = bool(heading and "temporary prefix mode" in text) and not _LATE_SECTION.search(text)
    return parser


class Parser:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.problems: list[str] = []
        self.database: str | None = None
        self.cut_short = False
        self.lists_lldp = False
        self._lanes: dict[str, int] = {}
        self._pool_priorities: dict[str, set[int]] = {}
        self._entered: list[str] = []
        self._port_lines = 0

    def run(self, line: str) -> None:
        if named := _INTERFACE.fullmatch(line):
            self._interface(line, *named.groups(""))
        elif line in ("exit", "end") or line.startswith("interface ") or self._global(line):
            self._entered = []
        elif self._entered:
            self._on_ports(self._entered, line)

    def _note(self, line: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(f"has a line that could not be understood: {redact(line[:80])}")

    def _check_chip(self, line: str) -> None:
        if _OTHER_CHIP[self.config.chip].match(line):
            chip, platform = ("Spectrum", "onyx") if self.config.chip == "switchx" else ("SwitchX", "mlnxos")
            raise UnreadableOutput(
                f"This configuration is from a {chip} switch. Use the platform {platform}."
            )

    def _interface(self, line: str, no: str, kind: str, place: str, rest: str) -> None:
        try:
            ports = self._ports(kind, place)
        except ValueError:
            self._entered = []
            self._note(line)
            return
        self._entered = [] if rest or no else ports
        if split := _SPLIT.fullmatch(rest):
            for cage in ports:
                self.config.interfaces.pop(cage, None)
                self._lanes[cage] = int(split[1])
            self._on_ports(self._ports(kind, place), "")
        elif rest or not no:
            self._on_ports(ports, no + rest)
        else:
            for port in ports:
                self.config.interfaces.pop(port, None)

    def _ports(self, kind: str, place: str) -> list[str]:
        if kind.startswith("eth"):
            ports = self._ethernets(place)
        elif (span := _RANGE.fullmatch(place)) and int(span[1]) <= int(span[2] or span[1]) <= 4096:
            numbers = range(int(span[1]), int(span[2] or span[1]) + 1)
            ports = [f"{_SHORT_KINDS.get(kind, kind)}{number}" for number in numbers]
        else:
            raise ValueError(place)
        self._count(ports)
        return ports

    def _ethernets(self, place: str) -> list[str]:
        span = _CAGES.fullmatch(place)
        if not span:
            raise ValueError(place)
        slot, first, first_lane = (int(number or 0) for number in span.groups()[:3])
        last_slot, last, last_lane = (int(number or 0) for number in span.groups()[3 if span[4] else 0 :][:3])
        if slot != last_slot or (first, first_lane) > (last, last_lane):
            raise ValueError(place)
        ports = []
        for number in range(first, last + 1):
            cage = f"Eth{slot}/{number}"
            low = first_lane if number == first else 0
            high = (last_lane if number == last else 0) or self._lanes.get(cage, 4 if low else 0)
            ports += [f"{cage}/{lane}" for lane in range(low or 1, high + 1)] or [cage]
        return ports

    def _count(self, ports: list[str]) -> None:
        self._port_lines += len(ports)
        if self._port_lines > MAX_PORT_LINES:
            raise UnreadableOutput(f"The configuration's ranges expand to over {MAX_PORT_LINES:,} lines.")

    def _on_ports(self, ports: list[str], line: str) -> None:
        self._check_chip(line)
        if ports is self._entered:
            self._count(ports)
        targets = [self.config.interfaces.setdefault(port, {}) for port in ports]
        try:
            if allowed := _ALLOWED.fullmatch(line):
                _allow(targets, allowed[1] or allowed[2], _bits(allowed[3] or "", 4094))
                return
            changes = _changes(line)
        except ValueError:
            changes = {UNREADABLE: "yes"}
            self._note(line)
        if changes.get("lag"):
            self.config.interfaces.setdefault(changes["lag"], {})
        for lines in targets:
            if "mode" in changes and changes["mode"] != lines.get("mode", "access"):
                lines.pop("allowed", None)
            for key, value in changes.items():
                if value:
                    lines[key] = value
                else:
                    lines.pop(key, None)

    def _global(self, line: str) -> bool:
        """Whether the line is a switch-wide one."""
        config, on, command = self.config, not line.startswith("no "), line.removeprefix("no ")
        self._check_chip(line)
        match command.removesuffix(" force").split():
            case ["hostname", name]:
                config.hostname = name.strip('"') if on else None
            case ["vlan", listed, *_] if listed[0].isdigit():
                self._vlans(line, listed, on=on)
            case ["lldp"]:
                config.lldp, self.lists_lldp = on, True
            case ["cli", "default", "prefix-modes", "enable"]:
                config.prefix_modes = on
            case ["mlag-vip", name, *_]:
                config.mlag_domain = name if on else None
            case ["dcb", "priority-flow-control", "enable"]:
                config.pfc_enabled = on
            case ["dcb", "priority-flow-control", "priority", priority, *verb] if re.fullmatch(
                "[0-7]", priority
            ):
                added = [int(priority)] * (on and verb == ["enable"])
                config.pfc_listed = sorted({*config.pfc_listed} - {int(priority)} | {*added})
            case ["dcb", "ets", "enable"]:
                config.ets_enabled = on
            case ["dcb", "ets", "tc", "bandwidth", *shares] if not on or _are_shares(shares):
                config.bandwidth = tuple(map(int, shares)) if on else EQUAL_BANDWIDTH
            case ["roce"] | ["roce", "lossless" | "semi-lossless" | "lossy"]:
                config.roce = (command.partition(" ")[2] or "lossless") if on else None
            case ["traffic", "pool", name, *rest]:
                self._pool(name, rest, on=on)
            case ["advanced", "buffer", "management"]:
                config.advanced_buffers = on
            case ["dcb", "ets", "tc", *_] | ["dcb", "priority-flow-control", "priority", *_] | ["roce", *_]:
                self._note(line)
            case _:
                return False
        return True

    def _vlans(self, line: str, listed: str, *, on: bool) -> None:
        now = int(self.config.vlan_bits, 16)
        try:
            bits = _bits(listed, 4094) & ALL_VLANS
        except ValueError:
            self._note(line)
            return
        if on or line.endswith(listed):
            self.config.vlan_bits = f"{now | bits if on else now & ~bits:x}"

    def _pool(self, name: str, rest: list[str], *, on: bool) -> None:
        pools, mapped = self.config.lossless_pools, self._pool_priorities.setdefault(name, set())
        if len(self._pool_priorities) > MAX_POOLS:
            raise UnreadableOutput(f"The configuration has over {MAX_POOLS} traffic pools.")
        if "switch-priority" in rest:
            listed = {int(word) for word in rest if re.fullmatch("[0-7]", word)}
            (mapped.update if on else mapped.difference_update)(listed)
        typed = rest[:1] == ["type"] or not (on or rest)
        if (on and rest[1:2] == ["lossless"]) if typed else name in pools:
            pools[name] = sorted(mapped)
        else:
            pools.pop(name, None)


def _are_shares(words: list[str]) -> bool:
    return len(words) == 4 and all(re.fullmatch("[0-9]{1,3}", word) for word in words)


def _changes(line: str) -> Lines:
    """What one line sets on a port. An empty value restores the default. Raises ValueError."""
    for pattern, key, value in _PORT_RULES:
        if found := pattern.fullmatch(line):
            return {key.format(*found.groups()): value.format(*found.groups())}
    for pattern, key, highest in _LIST_RULES:
        if found := pattern.fullmatch(line):
            return {f"{key} {number}": found["value"] for number in _numbers(found["list"], highest)}
    if found := _ADDRESS.fullmatch(line):
        with suppress(ValueError):
            cidr = ip_interface(f"{found[1]}/{found[2]}").with_prefixlen
            return {f"address {cidr}": cidr}
    if _MATTERS.match(line):
        raise ValueError(line)
    return {}


def _allow(targets: list[Lines], verb: str | None, bits: int) -> None:
    for lines in targets:
        now = allowed_vlans(lines)
        results = {"all": ALL_VLANS, "add": now | bits, "remove": now & ~bits, "except": ALL_VLANS & ~bits}
        lines["allowed"] = f"{results.get(verb or '', bits):x}"
