"""Reads a configuration, as printed or as typed, in one pass."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import ClassVar, Literal, NamedTuple

from drivers.config_text import ConfigLine, config_lines
from drivers.dell.model import OWN, UNREADABLE, Config, Lines, addresses
from drivers.dell.names import expand
from drivers.errors import UnreadableOutput

Kind = Literal["physical", "lag", "vlan", "management"]

_PROMPT = re.compile(r"^\w[\w.-]{0,64}(?:\([^()]{1,64}\))?# ?")
_VERSION = re.compile(r"! Version ([0-9][\w.()-]{0,30})")
_INTERFACE = re.compile(r"interface (?:range )?(.+)", re.IGNORECASE)
_OTHER_SECTION = re.compile(
    r"(?:end$|show |router |route-map |line |port-group |(?:ip|ipv6|mac) access-list |(?:class|policy)-map)"
)
_ADDRESS = re.compile(
    r"ip address ((?:(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])[./]){4}(?:3[0-2]|[12]?[0-9]))\b"
)
_SOURCE_VLAN = re.compile(
    r"(?:ntp|logging|snmp-server|ip \S+) \S*source\S* vlan ?([0-9]{1,4})", re.IGNORECASE
)
_MANAGEMENT = re.compile(r"mgmt|management", re.IGNORECASE)


class Table:
    """The settings of one mode: the words that name each, to a pattern for the rest of its line."""

    def __init__(self, patterns: Mapping[str, str], *, negatable: Iterable[str] = ()) -> None:
        self._patterns = {key: re.compile(pattern) for key, pattern in patterns.items()}
        self._key = re.compile(f"({'|'.join(sorted(patterns, key=len, reverse=True))})(?: (.*)|$)")
        self._negatable = frozenset(negatable)

    def store(self, text: str, targets: Iterable[Lines]) -> bool | None:
        """None for a line that is not in the table, and False for one whose value cannot be read."""
        negated = text.startswith("no ")
        match = self._key.fullmatch(text.removeprefix("no "))
        if not match:
            return None
        key = match[1]
        readable = negated or self._patterns[key].fullmatch(match[2] or "") is not None
        for lines in targets:
            if not readable:
                lines[UNREADABLE] = key
            elif negated and key not in self._negatable:
                lines.pop(key, None)
            else:
                lines[key] = text
        return readable


class _Section(NamedTuple):
    # An interface's kind, an object's header less its name, or "vlt".
    kind: str
    names: list[str]
    indent: int


class Parser(ABC):
    label: ClassVar[str]
    # A configuration has a line that fits `own`, and none that fits `foreign`.
    own: ClassVar[re.Pattern[str]]
    foreign: ClassVar[re.Pattern[str]]
    global_table: ClassVar[Table]
    interface_table: ClassVar[Table]
    # Group 1 is the kind of object, and the key to its table.
    object_header: ClassVar[re.Pattern[str]]
    object_tables: ClassVar[Mapping[str, Table]]

    def __init__(self, config: Config) -> None:
        self.config = config
        self.problems: list[str] = []
        self._section: _Section | None = None
        self._class = OWN
        self._nested = self._strayed = False

    @staticmethod
    @abstractmethod
    def spell(kind: str) -> str | None:
        """How a name starts, for a kind of interface as typed in lower case."""

    @staticmethod
    @abstractmethod
    def kind_of(name: str) -> Kind: ...

    @abstractmethod
    def membership_line(self, text: str, kind: str, names: list[str]) -> bool:
        """Take a line that puts ports in a VLAN, a LAG or the peer link. Raises ValueError."""

    @abstractmethod
    def set_defaults(self) -> None:
        """Note what ports run without a line, as far as the text shows."""

    def parse(self, text: str) -> None:
        lines = [ConfigLine(indent, _PROMPT.sub("", line, 1)) for indent, line in config_lines(text)]
        commands = [line.text for line in lines]
        if any(map(self.foreign.match, commands)) or not any(map(self.own.match, commands)):
            raise UnreadableOutput(f"This is not a {self.label} configuration.")
        config = self.config
        config.version = version[1] if (version := _VERSION.search(text)) else None
        self.run(lines)
        for name, own in config.interfaces.items():
            named = _MANAGEMENT.search(own.get("description", "") + own.get("name", ""))
            if named and self.kind_of(name) == "vlan" and addresses(own):
                config.management_vlans.add(vlan_of(name))
        for lag in config.lag_of.values():
            config.interfaces.setdefault(lag, {})
        self.set_defaults()

    def run(self, lines: Iterable[ConfigLine]) -> None:
        for (indent, text), following in pairwise([*lines, ConfigLine(0, "")]):
            if following.indent > indent and self.object_header.fullmatch(text):
                # With lines beneath it, it defines an object and does not attach one.
                self._at_top(indent, text)
            elif text == "exit":
                self._section, self._class = self._section if self._class else None, OWN
            elif not self._in_section(indent, text):
                self._at_top(indent, text)

    def distrust_open_section(self) -> None:
        """For a listing that may have been cut short."""
        for lines in self._targets():
            lines[UNREADABLE] = "cut short"

    def listed(self, text: str) -> list[str]:
        return expand(text, self.spell, self.config.interfaces)

    def _targets(self) -> list[Lines]:
        section, config = self._section, self.config
        if not section:
            return []
        if section.kind in self.object_tables:
            return [config.objects[section.names[0]][self._class]]
        return [config.interfaces[name] for name in section.names]

    def _in_section(self, indent: int, text: str) -> bool:
        """Indentation ends a section that has any. A typed one, without, runs until another starts."""
        section = self._section
        if not section:
            return False
        deeper = indent > section.indent
        if (self._strayed and deeper) or (self._nested and not deeper):
            self._section = None
            return False
        self._nested |= deeper
        taken = self._section_line(section, text, deeper=deeper)
        self._strayed = not taken and not deeper
        return taken or deeper

    def _section_line(self, section: _Section, text: str, *, deeper: bool) -> bool:
        if section.kind in self.object_tables:
            return self._object_line(section, text, deeper=deeper)
        try:
            if self.membership_line(text, section.kind, section.names):
                return True
        except ValueError:
            self._unreadable(text.split()[0], section)
            self.distrust_open_section()
            return True
        # Some lines both attach an object to a port and, elsewhere, define it.
        if section.kind == "vlt" or (section.kind != "physical" and self.object_header.fullmatch(text)):
            return False
        if address := _ADDRESS.match(text):
            for lines in self._targets():
                lines[f"ip address {address[1]}"] = text
            return True
        return self._store(self.interface_table, text, section)

    def _object_line(self, section: _Section, text: str, *, deeper: bool) -> bool:
        if section.kind.startswith("policy-map type") and text.startswith("class "):
            self._class = text
            self.config.objects[section.names[0]].setdefault(text, {})
            return True
        if self._store(self.object_tables[section.kind], text, section):
            return True
        if deeper:
            # Kept, so that a copy of the object has it too.
            self._targets()[0][text] = text
        return deeper

    def _store(self, table: Table, text: str, section: _Section) -> bool:
        readable = table.store(text, self._targets())
        if readable is False:
            self._unreadable(text.split()[0], section)
        return readable is not None

    def _unreadable(self, keyword: str, section: _Section) -> None:
        place = section.names[0][:60] if section.names else "the VLT domain"
        self.problems.append(f"has a `{keyword}` line under {place} that could not be read")

    def _at_top(self, indent: int, text: str) -> None:
        config = self.config
        if header := self.object_header.fullmatch(text):
            config.objects.setdefault(text, {OWN: {}})
            self._open(_Section(header[1], [text], indent))
        elif interface := _INTERFACE.fullmatch(text):
            self._open_interfaces(interface[1], indent)
        elif text.startswith(("vlt domain ", "vlt-domain ")):
            config.lines["vlt"] = text
            self._open(_Section("vlt", [], indent))
        elif _OTHER_SECTION.match(text):
            self._section = None
        elif text.startswith("hostname "):
            config.hostname = text.split()[1]
        elif source := _SOURCE_VLAN.fullmatch(text):
            config.management_vlans.add(int(source[1]))
        else:
            self.global_table.store(text, [config.lines])

    def _open_interfaces(self, listed: str, indent: int) -> None:
        self._section = None
        if not self.spell(re.split(r"[ 0-9]", listed.lower(), maxsplit=1)[0]):
            return
        try:
            names = self.listed(listed)
            vlans = {vlan_of(name) for name in names if self.kind_of(name) == "vlan"}
            if not all(1 <= vlan <= 4094 for vlan in vlans):
                raise ValueError("no such VLAN")
        except ValueError:
            self.problems.append(f"names interfaces that could not be read: {listed[:60]!r}")
            return
        self.config.vlans |= vlans
        for name in names:
            self.config.interfaces.setdefault(name, {})
        self._open(_Section(self.kind_of(names[0]), names, indent))

    def _open(self, section: _Section) -> None:
        self._section, self._class = section, OWN
        self._nested = self._strayed = False


def vlan_of(name: str) -> int:
    return int(name[len("vlan") :])
