"""Configuration commands: VLANs, interfaces, QoS profiles, queues, maps and the watchdog."""

from functools import partial

from lab import ranges
from lab.configtree import Node
from lab.faults import Rejected
from lab.platforms.eos.config import ALL_VLANS, ALLOWED, ECN, PFC, WATCHDOG, allowed_vlans
from lab.platforms.eos.session import INVALID, UNAVAILABLE, AristaSession, commands

_QOS_MODES = "if profile"
_THRESHOLD = "<1-256000000> {segments|bytes|kbytes|mbytes}"


def _store(session: AristaSession, prefix: str, value: object = "") -> None:
    """None takes the line away."""
    for node in session.nodes:
        if value is None:
            node.remove(prefix)
        elif node is session.config.tree:
            session.config.put(prefix, value)
        else:
            node.put(prefix, value)


def _setting(modes: str, prefix: str, syntax: str = "", default: object = None) -> None:
    """A line with at most one argument, and its `no` and `default` forms. A default is not printed."""

    @commands.write(modes, f"{prefix} {syntax}")
    def put(session: AristaSession, value: object = "") -> None:
        spelt = f"{value:.{3 if 'polling' in prefix else 2}f}" if isinstance(value, float) else value
        _store(session, prefix, None if value == default else spelt)

    @commands.write(modes, f"{{no|default}} {prefix}")
    def remove(session: AristaSession, _: str) -> None:
        _store(session, prefix, None)


_setting("config", "hostname", "<word>")
_setting("config", f"{PFC} all off")
_setting("config", f"{WATCHDOG} action", "{drop|no-drop}")
for _timer in ("timeout", "recovery-time", "polling-interval"):
    _setting("config", f"{WATCHDOG} default {_timer}", "<seconds>")
_setting("vlan", "name", "<word>")
_setting("vlan", "state", "{active|suspend}", "active")
_setting("vlan", "trunk group", "<word>")
_setting("if", "description", "<text>")
_setting("if", "shutdown")
_setting("if", "mtu", "<68-9214>")
_setting("if", "l2 mtu", "<68-9236>")
_setting("if", "ip address", "<word>")
_setting("if", "mlag", "<1-2000>")
_setting("if", "dcbx mode", "{ieee|cee}")
_setting("if", "flowcontrol send", "{on|off|desired}", "off")
_setting("if", "flowcontrol receive", "{on|off|desired}", "off")
_setting("if", "service-profile", "<word>")
_setting("if", "spanning-tree portfast")
_setting("if", "switchport mode", "{access|trunk}", "access")
_setting("if", "switchport access vlan", "<1-4094>", 1)
_setting("if", "switchport trunk native vlan", "<1-4094>", 1)
_setting("if", "switchport trunk group", "<word>")
_setting("queue", "bandwidth percent", "<1-100>")
_setting("queue", "random-detect ecn count")
for _priority in range(8):
    _setting(_QOS_MODES, f"{PFC} priority {_priority}", "{drop|no-drop}")


@commands.write("config", "vlan <list:1-4094>", navigates=True)
def vlan(session: AristaSession, numbers: frozenset[int]) -> None:
    session.enter("vlan", [session.config.block(f"vlan {number}") for number in sorted(numbers)])


@commands.write("config", "no vlan <list:2-4094>")
def no_vlan(session: AristaSession, numbers: frozenset[int]) -> None:
    for number in numbers:
        session.config.tree.remove(f"vlan {number}")


@commands.write("config", "interface <ports>", navigates=True)
def interface(session: AristaSession, names: list[str]) -> None:
    if any(name.startswith("Ethernet") and name not in session.device.data_ports for name in names):
        raise Rejected(INVALID)
    session.enter("if", [session.config.block(f"interface {name}") for name in names])


@commands.write("config", "qos profile <word>", navigates=True)
def profile(session: AristaSession, name: str) -> None:
    session.enter("profile", [session.config.block(f"qos profile {name}")])


@commands.write("config", "no qos profile <word>")
def no_profile(session: AristaSession, name: str) -> None:
    session.config.tree.remove(f"qos profile {name}")


def _map(
    kind: str, word: str, session: AristaSession, values: frozenset[int], target: int | None = None
) -> None:
    for value in values:
        session.config.set_map(kind, value, None if target is None else f"to {word} {target}")


for _kind, _highest, _word in (
    ("cos", 7, "traffic-class"),
    ("dscp", 63, "traffic-class"),
    # Class 7 and queue 7 belong together, for control traffic.
    ("traffic-class", 6, "tx-queue"),
):
    _start = f"qos map {_kind} <list:0-{_highest}>"
    commands.write("config", f"{_start} to {_word} <0-{min(_highest, 7)}>")(partial(_map, _kind, _word))
    commands.write("config", f"no {_start}")(partial(_map, _kind, _word))


@commands.write("config", "qos map dscp <0-63> to traffic-class <0-7> drop-precedence <0-2>")
def map_with_precedence(session: AristaSession, dscp: int, target: int, precedence: int) -> None:
    session.config.set_map("dscp", dscp, f"to traffic-class {target} drop-precedence {precedence}")


@commands.write("if", "[no] switchport")
def switchport(session: AristaSession, no: bool) -> None:
    _store(session, "no switchport", "" if no else None)


@commands.write("if", "channel-group <1-2000> mode {active|passive|on}")
def channel_group(session: AristaSession, number: int, mode: str) -> None:
    session.config.block(f"interface Port-Channel{number}")
    _store(session, "channel-group", f"{number} mode {mode}")


@commands.write("if", f"{ALLOWED} [{{add|remove}}] <list:1-4094>")
def allow(session: AristaSession, verb: str | None, numbers: frozenset[int]) -> None:
    for node in session.nodes:
        now = allowed_vlans(node)
        listed = ranges.compress(now | numbers if verb == "add" else now - numbers if verb else numbers)
        node.remove(ALLOWED)
        if listed != ALL_VLANS:
            node.put(ALLOWED, listed or "none")


@commands.write("if", f"no {ALLOWED}")
@commands.write("if", f"{ALLOWED} {{all|none}}")
def allow_all_or_none(session: AristaSession, which: str = "all") -> None:
    _store(session, ALLOWED, None if which == "all" else which)


@commands.write(_QOS_MODES, "qos trust {cos|dscp}")
@commands.write(_QOS_MODES, "{no|default} qos trust")
def trust(session: AristaSession, word: str) -> None:
    """`no qos trust` is a setting of its own: the port trusts nothing."""
    _store(session, "no qos trust", "" if word == "no" else None)
    _store(session, "qos trust", word if word in ("cos", "dscp") else None)


@commands.write(_QOS_MODES, f"{PFC} on")
@commands.write(_QOS_MODES, f"{PFC} mode on")
@commands.write(_QOS_MODES, f"no {PFC}")
def pfc(session: AristaSession) -> None:
    _store(session, f"{PFC} mode on", None)
    _store(session, f"{PFC} on", None if session.negated else "")


@commands.write(_QOS_MODES, f"[no] {WATCHDOG}")
def port_watchdog(session: AristaSession, no: bool) -> None:
    _store(session, f"no {WATCHDOG}", "" if no else None)


@commands.write(_QOS_MODES, "{tx-queue|uc-tx-queue} <0-7>", navigates=True)
def queue(session: AristaSession, keyword: str, number: int) -> None:
    if keyword != session.device.queue_keyword:
        raise Rejected(UNAVAILABLE)
    queues: list[Node] = [node.ensure(f"{keyword} {number}") for node in session.nodes]
    session.enter("queue", queues)


@commands.write("queue", "priority strict")
@commands.write("queue", "no priority")
def priority(session: AristaSession) -> None:
    _store(session, "no priority", "" if session.negated else None)


@commands.write(
    "queue",
    f"{ECN} {_THRESHOLD} maximum-threshold {_THRESHOLD} [max-mark-probability <1-100>] [weight <0-15>]",
)
def ecn(
    session: AristaSession,
    low: int,
    unit: str,
    high: int,
    high_unit: str,
    mark: int | None,
    weight: int | None,
) -> None:
    if unit != high_unit or low > high:
        raise Rejected("% The thresholds must share a unit, and the minimum may not exceed the maximum")
    options = (("max-mark-probability", mark), ("weight", weight))
    tail = "".join(f" {name} {value}" for name, value in options if value is not None)
    _store(session, ECN, f"{low} {unit} maximum-threshold {high} {unit}{tail}")


@commands.write("queue", "no random-detect ecn [minimum-threshold]")
def no_ecn(session: AristaSession, _: bool) -> None:
    _store(session, ECN, None)
