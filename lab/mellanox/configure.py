"""Configuration commands. Those for a port work both flat and in the port's own mode."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from lab import ranges
from lab.faults import Rejected
from lab.mellanox.config import ALL_VLANS
from lab.mellanox.session import MellanoxSession as Session
from lab.mellanox.session import commands, unrecognised

H = TypeVar("H", bound=Callable[..., None])

_SIZE = r"[0-9]+(?:\.[0-9]+)?[KM]?"
_BUFFER = re.compile(
    rf"pool iPool[0-9] type (?:lossy reserved {_SIZE}|lossless reserved {_SIZE} xoff {_SIZE} xon {_SIZE})"
    r"(?: shared \w+ \S+)?"
)


def on_port(syntax: str, *, spectrum: bool | None = None, members: bool = False) -> Callable[[H], H]:
    """Runs for each port. `spectrum` keeps a command to one chip; `members` allows it on a LAG's member."""

    def register(handler: H) -> H:
        def flat(session: Session, ports: list[str], *arguments: Any) -> None:
            session.need(spectrum in (None, session.device.spectrum), syntax.split()[0])
            for port in session.existing(ports):
                if not members and (lag := session.device.config.own(port, "lag")):
                    raise Rejected(f"% Interface {port} is a member of {lag}")
            for port in ports:
                handler(session, port, *arguments)

        commands.write("config", f"interface <ports> {syntax}")(flat)
        commands.write("if", syntax)(lambda session, *rest: flat(session, session.mode.subject, *rest))
        if syntax.startswith("no "):
            commands.write("config", f"no interface <ports> {syntax[3:]}")(flat)
        return handler

    return register


def _setting(syntax: str, key: str, *fixed: Any, **options: Any) -> None:
    """A command that stores its argument, or a fixed value."""

    @on_port(syntax, **options)
    def store(session: Session, port: str, *typed: Any) -> None:
        session.device.config.put(port, key, (*fixed, *typed)[0])


def _bounce(session: Session, port: str, key: str, value: Any, force: bool) -> None:
    """These settings change only on a port that is down. `force` takes it down and up again."""
    config = session.device.config
    if config.is_enabled(port) and not force:
        raise Rejected(f"% Interface {port} must be shut down first")
    config.put(port, key, value)
    session.device.disturb(config.members(port) or [port], flap=True)


def _need_vlans(session: Session, vlans: frozenset[int]) -> None:
    if missing := vlans - session.device.config.vlans:
        raise Rejected(f"% VLAN {min(missing)} does not exist")


def _numbers(text: str, low: int, high: int) -> frozenset[int]:
    try:
        return ranges.expand(text.replace(" ", ","), low, high)
    except ValueError:
        raise unrecognised(text) from None


_setting("description <text>", "description", members=True)
_setting("shutdown", "shutdown", True, members=True)
_setting("no shutdown", "shutdown", False, members=True)
_setting("speed {1G|10G|25G|40G|50G|56G|100G} force", "speed", members=True)
_setting("no switchport force", "routed", True)
_setting("ipl <1-1>", "ipl")
_setting("qos trust {port|L2|L3|both}", "trust", spectrum=True)
_setting("no qos trust", "trust", "L2", spectrum=True)
_setting("pfc-wd", "watchdog", True, spectrum=True)
_setting("no pfc-wd", "watchdog", False, spectrum=True)


@commands.write("config", "interface <ports>", navigates=True)
def interface(session: Session, ports: list[str]) -> None:
    config = session.device.config
    config.ports.update({port: {} for port in ports if port not in config.ports and port[0] != "E"})
    session.existing(ports)
    if config.prefix_modes:
        session.enter("if", ports)


@on_port("{channel-group|mlag-channel-group} <1-4096> mode {on|active|passive}")
def join(session: Session, port: str, keyword: str, number: int, mode: str) -> None:
    config = session.device.config
    (lag,) = session.existing([f"{'Po' if keyword == 'channel-group' else 'Mpo'}{number}"])
    if config.get(port, "mtu") != config.get(lag, "mtu"):
        raise Rejected(f"% The MTU of {port} differs from that of {lag}")
    kept = {key: value for key, value in config.ports[port].items() if key in ("description", "speed")}
    config.ports[port] = kept | {"lag": lag, "join": f"{keyword} {number} mode {mode}"}


@on_port("mtu <1500-9216> [force]")
def mtu(session: Session, port: str, size: int, force: bool) -> None:
    _bounce(session, port, "mtu", size, force)


@on_port("flowcontrol {receive|send} {on|off} [force]")
def flow_control(session: Session, port: str, direction: str, state: str, force: bool) -> None:
    if state == "on" and session.device.config.get(port, "pfc") == "on":
        raise Rejected(f"% Flow control cannot be enabled while PFC is on for {port}")
    _bounce(session, port, direction, state, force)


@on_port("dcb priority-flow-control mode {on|off|auto} [force]")
def pfc_mode(session: Session, port: str, mode: str, force: bool) -> None:
    if mode == "on" and session.device.config.has_pause(port):
        raise Rejected(f"% PFC cannot be enabled while flow control is on for {port}")
    _bounce(session, port, "pfc", mode, force)


@on_port("no dcb priority-flow-control mode [force]")
def no_pfc_mode(session: Session, port: str, force: bool) -> None:
    _bounce(session, port, "pfc", "auto", force)


@on_port("switchport mode {access|hybrid|trunk}")
def switchport_mode(session: Session, port: str, mode: str) -> None:
    config = session.device.config
    if mode != config.get(port, "mode"):
        config.put(port, "mode", mode)
        for key in ("allowed", "access") if mode == "trunk" else ("allowed",):
            config.ports[port].pop(key, None)
        session.device.disturb(config.members(port) or [port])


@on_port("switchport access vlan <1-4094>")
def access_vlan(session: Session, port: str, vlan: int) -> None:
    _need_vlans(session, frozenset({vlan}))
    if session.device.config.get(port, "mode") == "trunk":
        raise Rejected(f"% Interface {port} is in trunk mode")
    session.device.config.put(port, "access", vlan)


@on_port("switchport {hybrid|trunk} allowed-vlan {all|none}")
@on_port("switchport {hybrid|trunk} allowed-vlan [{add|remove}] <list:1-4094>")
def allowed_vlans(
    session: Session, port: str, mode: str, verb: str | None, vlans: frozenset[int] = frozenset()
) -> None:
    config = session.device.config
    if config.get(port, "mode") != mode:
        raise Rejected(f"% Interface {port} is not in {mode} mode")
    _need_vlans(session, vlans)
    now = config.get(port, "allowed")
    results = {"all": ALL_VLANS, "add": now | vlans, "remove": now - vlans}
    config.put(port, "allowed", results.get(verb or "", vlans))


@on_port("qos map dscp <0-63> to switch-priority <0-7>", spectrum=True)
def map_dscp(session: Session, port: str, dscp: int, priority: int) -> None:
    session.device.config.put(port, f"dscp {dscp}", priority)


@on_port("qos map pcp <0-7> dei <0-1> to switch-priority <0-7>", spectrum=True)
def map_pcp(session: Session, port: str, pcp: int, dei: int, priority: int) -> None:
    session.device.config.put(port, f"pcp {pcp} dei {dei}", priority)


@on_port("traffic-class <0-7> bind switch-priority <text>", spectrum=True)
def bind(session: Session, port: str, queue: int, priorities: str) -> None:
    for priority in _numbers(priorities, 0, 7):
        session.device.config.put(port, f"class {priority}", queue)


@on_port("vlan map-priority <0-7> traffic-class <0-3>", spectrum=False)
def map_priority(session: Session, port: str, priority: int, queue: int) -> None:
    session.device.config.put(port, f"class {priority}", queue)


@on_port("traffic-class <0-7> dcb ets strict", spectrum=True)
@on_port("traffic-class <0-7> dcb ets wrr <1-100>", spectrum=True)
def schedule(session: Session, port: str, queue: int, weight: int | None = None) -> None:
    session.device.config.put(port, f"ets {queue}", f"wrr {weight}" if weight else "strict")


@on_port(
    "traffic-class <0-7> congestion-control {ecn|red|both} {minimum-absolute|minimum-relative} <0-12000> "
    "{maximum-absolute|maximum-relative} <0-12000>",
    spectrum=True,
)
def congestion_control(session: Session, port: str, queue: int, *words: Any) -> None:
    _, low_kind, low, high_kind, high = words
    if low > high or low_kind[-8:] != high_kind[-8:] or (high > 100 and high_kind.endswith("relative")):
        raise Rejected("% Invalid thresholds")
    session.device.config.put(port, f"ecn {queue}", " ".join(map(str, words)))


@on_port("no traffic-class <0-7> congestion-control", spectrum=True)
def no_congestion_control(session: Session, port: str, queue: int) -> None:
    session.device.config.put(port, f"ecn {queue}", None)


def _buffer_commands(group: int) -> None:
    stem = f"ingress-buffer iPort.pg{group}"

    @on_port(f"{stem} bind switch-priority <text>", spectrum=True)
    def bind_group(session: Session, port: str, priorities: str) -> None:
        for priority in _numbers(priorities, 0, 7):
            session.device.config.put(port, f"group {priority}", group)

    @on_port(f"{stem} map <text>", spectrum=True)
    def map_buffer(session: Session, port: str, text: str) -> None:
        if not _BUFFER.fullmatch(text):
            raise unrecognised(text)
        session.device.config.put(port, f"buffer {group}", text)
        session.device.disturb([port])


for _group in range(8):
    _buffer_commands(_group)


@commands.write("config", "hostname <word>")
def hostname(session: Session, name: str) -> None:
    session.device.config.hostname = name


@commands.write("config", "[no] lldp")
def lldp(session: Session, no: bool) -> None:
    session.device.config.lldp = not no


@commands.write("config", "[no] cli default prefix-modes enable")
def prefix_modes(session: Session, no: bool) -> None:
    session.device.config.prefix_modes = not no


@commands.write("config", "vlan <list:1-4094>", navigates=True)
def vlan(session: Session, vlans: frozenset[int]) -> None:
    session.device.config.vlans |= vlans
    if session.device.config.prefix_modes:
        session.enter("vlan", vlans)


@commands.write("config", "no vlan <list:2-4094>")
def no_vlan(session: Session, vlans: frozenset[int]) -> None:
    config = session.device.config
    if any(own.get("access") in vlans for own in config.ports.values()):
        raise Rejected("% The VLAN is the access VLAN of a port")
    config.vlans -= vlans


@commands.write("config", "[no] dcb priority-flow-control enable [force]")
def pfc(session: Session, no: bool, force: bool) -> str | None:
    switch = session.device

    def change() -> None:
        switch.config.pfc_enabled = not no
        switch.disturb(
            [port for port in switch.data_ports if switch.config.get(port, "pfc") == "on"], flap=True
        )

    if not force:
        return session.confirm("This shuts down the ports that are in PFC mode on", "PFC change", change)
    change()
    return None


@commands.write("config", "[no] dcb priority-flow-control priority <0-7> enable")
def pfc_priority(session: Session, no: bool, priority: int) -> None:
    priorities = session.device.config.pfc_priorities
    (priorities.discard if no else priorities.add)(priority)
    session.device.disturb()


@commands.write("config", "[no] roce [{lossless|semi-lossless|lossy}]")
def roce(session: Session, no: bool, mode: str | None) -> None:
    session.need(session.device.product == "Onyx", "roce")
    session.device.config.roce = None if no else mode or "lossless"
    session.device.disturb(flap=True)


@commands.write("config", "[no] dcb ets enable")
def ets(session: Session, no: bool) -> None:
    session.need(not session.device.spectrum, "ets")
    session.device.config.ets_enabled = not no


@commands.write("config", "dcb ets tc bandwidth <0-100> <0-100> <0-100> <0-100>")
def bandwidth(session: Session, *shares: int) -> None:
    session.need(not session.device.spectrum, "ets")
    if sum(shares) != 100 or not session.device.config.ets_enabled:
        raise Rejected("% ETS must be enabled, and the shares must total 100")
    session.device.config.bandwidth = shares


@commands.write("config", "no dcb ets tc bandwidth")
def no_bandwidth(session: Session) -> None:
    bandwidth(session, 25, 25, 25, 25)
