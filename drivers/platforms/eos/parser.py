"""Runs configuration lines into the model, be they a listing, an input form or a plan's own."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from ipaddress import ip_interface
from itertools import pairwise

from drivers.config_text import ConfigLine, config_lines, expand_numbers
from drivers.errors import UnreadableOutput
from drivers.platforms.eos import names, syntax
from drivers.platforms.eos.model import (
    ALL_VLANS,
    ALLOWED,
    UNREADABLE,
    Config,
    Lines,
    argument,
    default_target,
    map_line,
)
from lossless.wording import ranges

MAX_RANGE_EXPANSION = 1_000_000

HEADER = re.compile(r"^\s?! device: (\S{1,255}) \(([^,()\n]{1,80}), EOS-([\w.]{1,40})", re.MULTILINE)
_EOS_ONLY = re.compile(
    r"transceiver qsfp default-mode|no aaa root$|service routing protocols model|mlag configuration$"
    r"|qos profile \S+$|service-profile \S+$|uc-tx-queue [0-7]$|interface Management[0-9/]+$|vrf instance "
    r"|priority-flow-control (?:on$|priority [0-7] no-drop$|pause watchdog)|management api "
    r"|qos map (?:cos|dscp) [0-9 ]+ to traffic-class"
)
_USUAL_PORT = re.compile(r"^interface (?:Ethernet[1-9]|Port-Channel)[0-9/,-]* *\r?\n {3}[a-z]", re.MULTILINE)
_MAIN_BLOCKS = ("interface ", "qos profile ")
_TYPED_AT = re.compile(r"[\w.-]{1,255} ?(?:\(s[12]\))?\(config[^()]{0,255}\) ?# ?")
_BLOCK = re.compile(
    r"interface profile (?P<template>\S+)|interface (?P<defaults>defaults)|int(?:erface)? (?P<ports>.+)"
    r"|qos profile (?P<profile>\S+)|vlan (?P<vlans>[0-9][0-9, -]*)|(?P<mlag>mlag) configuration"
    r"|policy-map (?:type (?:qos|quality-of-service) )?(?P<policy>\S+)"
    r"|(?:router|management|route-map|policy-map|class-map|vrf instance|\S+ access-list) .*|end"
)
_QUEUE = re.compile(r"((?:[um]c-)?tx-queue) ([0-9]{1,2})")
_MAP = re.compile(
    r"(no |default )?qos map (cos|dscp|traffic-class) ([0-9][0-9 ,-]*?)"
    r"(?: to (?:traffic-class|tx-queue) ([0-7])( drop-precedence [0-9])?)?"
)
_CLASSIFYING_MAP = re.compile(r"qos map (?:cos |dscp (?!.* to dscp)|traffic-class .* to tx-queue)")
_ALLOWED_CHANGE = re.compile(f"{ALLOWED} (?:(add|remove|except) )?([0-9].*)")
_ADDRESS = re.compile(r"ip(?:v6)? address (?:virtual )?(\S+/[0-9]+|[0-9.]+ [0-9.]+)(?: .*)?")
_SOURCE_VLAN = re.compile(
    r"(?:ntp|logging|snmp-server|ip (?:tacacs|radius|ssh)) .{0,80}(?:source|local)(?:-interface)? "
    r"(?:vrf \S+ )?Vlan([0-9]{1,4})\b"
)
MANAGEMENT_NAME = re.compile("mgmt|management", re.IGNORECASE)

Handler = Callable[[str], object]


def parse(text: str) -> "Parser":
    """Raises UnreadableOutput unless the text is an EOS configuration."""
    lines = [_without_prompt(line) for line in config_lines(text)]
    if not (
        HEADER.search(text) or _USUAL_PORT.search(text) or any(_EOS_ONLY.match(each.text) for each in lines)
    ):
        raise UnreadableOutput("This is not an EOS configuration. Give the output of show running-config.")
    parser = Parser(Config())
    parser.run(lines)
    parser.finish()
    return parser


def _without_prompt(line: ConfigLine) -> ConfigLine:
    prompt = _TYPED_AT.match(line.text)
    return ConfigLine(0, line.text[prompt.end() :]) if prompt else line


@lru_cache(maxsize=256)
def _vlan_list(text: str) -> frozenset[int]:
    return expand_numbers("" if text == "none" else text, 4094) - {0}


def allowed_vlans(lines: Lines) -> frozenset[int]:
    return _vlan_list(argument(lines, "allowed", ALL_VLANS))


class Parser:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.problems: list[str] = []
        self.ended = False
        # The lines of the interfaces or profile being configured.
        self.open: list[Lines] = []
        self._templates: dict[str, list[str]] = {}
        self._header = ""
        self._handler: Handler = _ignore
        self._queue: str | None = None
        self._expansion = 0

    def run(self, lines: Sequence[ConfigLine]) -> None:
        """A block ends where its indentation does or, in text that has none, at the next block."""
        margin = min((each.indent for each in lines if each.text.startswith(_MAIN_BLOCKS)), default=0)
        indented = any(
            below.indent > margin and above.indent <= margin and _BLOCK.fullmatch(above.text)
            for above, below in pairwise(lines)
        )
        for indent, text in lines:
            outer = indent <= margin or not indented
            if outer and indented:
                self._close()
            try:
                if outer and (block := _BLOCK.fullmatch(text)):
                    self._enter(block)
                elif outer and self._global(text):
                    self._close()
                else:
                    self._handler(text)
            except ValueError as error:
                self._give_up(self.open or [self.config.lines], str(error))

    def finish(self) -> None:
        config = self.config
        for name, lines in list(config.interfaces.items()):
            if lag := config.lag_of(name):
                config.interfaces.setdefault(lag, {})
            self._header = f"interface {name}"
            if template := argument(lines, "template"):
                self._apply_template(lines, template)
            if (profile := argument(lines, "profile")) and profile not in config.profiles:
                self.problems.append(f"attaches the undefined profile {profile[:60]} to {name}")

    def _apply_template(self, lines: Lines, name: str) -> None:
        given: Lines = {}
        self.open, self._queue = [given], None
        try:
            if name not in self._templates:
                raise ValueError("its interface profile is not defined")
            self._count(len(self._templates[name]))
            for line in self._templates[name]:
                self._port_line(syntax.INTERFACE, line)
        except ValueError as error:
            self._give_up([given], str(error))
        lines.update(given | lines)

    def _give_up(self, blocks: list[Lines], why: str) -> None:
        for lines in blocks:
            lines[UNREADABLE] = "line"
        self.problems.append(f"has `{self._header[:60] or 'a global line'}` that could not be read: {why}")

    def _close(self) -> None:
        self._handler, self._queue, self._header, self.open = _ignore, None, "", []

    def _count(self, work: int) -> None:
        self._expansion += max(work - 1, 0)
        if self._expansion > MAX_RANGE_EXPANSION:
            raise UnreadableOutput(
                f"The configuration's ranges expand to over {MAX_RANGE_EXPANSION:,} lines."
            )

    def _enter(self, block: re.Match[str]) -> None:
        self._close()
        config, kind = self.config, block.lastgroup
        name = block[kind] if kind else ""
        self._header, self.ended = block[0], self.ended or block[0] == "end"
        if kind == "ports":
            self.open = [config.interfaces.setdefault(each, {}) for each in names.interfaces(name)]
            self._handler = partial(self._port_line, syntax.INTERFACE) if self.open else _ignore
            self._count(len(self.open))
        elif kind == "profile":
            self.open = [config.profiles.setdefault(name, {})]
            self._handler = partial(self._port_line, syntax.PROFILE)
        elif kind == "vlans":
            vlans = _vlan_list(name)
            config.vlans |= vlans
            self._handler = partial(self._vlan_line, vlans)
            self._count(len(vlans))
        elif kind == "policy":
            config.policies.setdefault(name, False)
            self._handler = partial(self._policy_line, name)
        elif kind == "template":
            commands = self._templates.setdefault(name, [])
            self._handler = lambda line: commands.append(line.removeprefix("command "))
        elif kind:
            self._handler = partial((syntax.MLAG if kind == "mlag" else syntax.DEFAULTS).store, config.lines)

    def _global(self, line: str) -> bool:
        config = self.config
        if line.startswith(("qos map ", "no qos map ", "default qos map ")):
            self._close()
            self._map(line)
        elif found := re.fullmatch(r"no vlan ([0-9][0-9,-]*)", line):
            config.vlans -= _vlan_list(found[1])
        elif found := _SOURCE_VLAN.match(line):
            config.management_vlans.add(int(found[1]))
        else:
            return syntax.GLOBAL.store(config.lines, line)
        return True

    def _map(self, line: str) -> None:
        found = _MAP.fullmatch(line)
        if not found or not (found[1] or found[4]):
            if _CLASSIFYING_MAP.match(line):
                raise ValueError("a `qos map` line is in an unfamiliar form")
            return
        negated, kind, values, target, precedence = found.groups("")
        for value in expand_numbers(values, 63 if kind == "dscp" else 7):
            self.config.lines.pop(f"{kind} {value}", None)
            if not negated and (precedence or int(target) != default_target(kind, value)):
                self.config.lines[f"{kind} {value}"] = map_line(kind, value, int(target)) + precedence

    def _vlan_line(self, vlans: frozenset[int], line: str) -> None:
        self._count(len(vlans))
        if line == "state suspend":
            self.config.suspended_vlans |= vlans
        elif line.startswith("trunk group "):
            self.config.trunk_groups.setdefault(line.split()[-1], set()).update(vlans)
        elif line.startswith("name ") and MANAGEMENT_NAME.search(line):
            self.config.management_vlans |= vlans

    def _policy_line(self, name: str, line: str) -> None:
        self.config.policies[name] |= line.startswith(("set traffic-class ", "set cos ", "set dscp "))

    def _port_line(self, forms: syntax.Forms, line: str) -> None:
        self._count(len(self.open))
        if queue := _QUEUE.fullmatch(line):
            # RDMA is unicast, so multicast queues are passed over.
            self._queue = None if queue[1].startswith("mc") else f"{int(queue[2])} "
            if self._queue:
                self.config.queue_keyword = queue[1]
            return
        if self._queue and line.endswith("random-detect ecn count"):
            self.config.counts_ecn = True
        if line == "no random-detect ecn":
            line = f"no {syntax.ECN_OPENING}"
        for lines in self.open:
            if not (self._queue and syntax.QUEUE.store(lines, line, self._queue)):
                _interface_line(forms, lines, line)


def _interface_line(forms: syntax.Forms, lines: Lines, line: str) -> None:
    if found := _ALLOWED_CHANGE.fullmatch(line):
        now, listed = allowed_vlans(lines), _vlan_list(found[2])
        base = _vlan_list(ALL_VLANS) if found[1] == "except" else now
        result = listed if not found[1] else now | listed if found[1] == "add" else base - listed
        forms.store(lines, f"{ALLOWED} {ranges(result) if result else 'none'}")
    elif line.startswith("switchport trunk group "):
        lines[f"group {line.split()[-1]}"] = line
    elif found := _ADDRESS.fullmatch(line):
        with suppress(ValueError):
            cidr = str(ip_interface(found[1].replace(" ", "/")))
            lines[f"address {cidr}"] = lines["address"] = cidr
    else:
        forms.store(lines, line)


def _ignore(_: str) -> None:
    """Takes the lines of a block that has no bearing on storage."""
