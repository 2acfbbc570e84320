"""Applies this driver's own commands to the model, with their side effects.

That is how a plan knows its effects, and how a read knows what a boot script will leave.
"""

import re
import shlex
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_interface

from drivers.platforms.linux.commands import PAUSE_FLAGS
from drivers.platforms.linux.model import DEFAULT_DSCP_MAP, PRIORITIES, ROCE_MODES, Ets, Host, Link, Nic
from lossless.values import known

_ECN_FILE = re.compile(r"/sys/class/net/([^/]+)/ecn/roce_(?:(np|rp)/enable/([0-7])|np/cnp_dscp)")
_PAUSE_BY_FLAGS = {flags: pause for pause, flags in PAUSE_FLAGS.items()}


def replay(host: Host, line: str) -> None:
    """Raises ValueError or LookupError for a line that the driver would not write for this host."""
    for command in line.split(" && "):
        match _words(command.removesuffix(" || true")):
            case ["[", "-e", path, "]", "||", "ip", "link", *args]:
                if path.rpartition("/")[2] not in host.links:
                    _ip_link(host, args)
            case ["ip", "link", *args]:
                _ip_link(host, args)
            case ["ip", "address", "replace" | "del" as verb, cidr, "dev", name]:
                link = host.links[name]
                others = set(link.cidrs) - {cidr}
                link.cidrs = tuple(sorted(others if verb == "del" else {*others, str(ip_interface(cidr))}))
                link.addressed = bool(link.cidrs)
            case ["ethtool", "-A", port, *flags]:
                nic = host.nics[port]
                nic.pause = _PAUSE_BY_FLAGS[" ".join(flags)]
                if nic.pause != "off" and isinstance(nic.pfc, tuple):
                    nic.pfc = ()
            case ["mlnx_qos", "-i", port, *args]:
                _mlnx_qos(host.nics[port], args)
            case ["dcb", subject, verb, "dev", port, *args]:
                _dcb(host.nics[port], [subject, verb, *args])
            case ["echo", text, ">", path]:
                _write(host, path, text)
            case ["mkdir", "-p", _] | ["cat", _, ">", _] | ["modprobe", "rdma_cm"] | ["set", "-e"]:
                pass
            case _:
                raise ValueError(command)


@lru_cache(maxsize=1024)
def _words(command: str) -> tuple[str, ...]:
    """Every read replays the boot scripts, which hosts mostly share."""
    return tuple(shlex.split(command))


def _ip_link(host: Host, args: list[str]) -> None:
    match args:
        case ["add", "link", parent, "name", name, "up", "type", "vlan", "id", vlan]:
            host.links[name] = Link(mtu=host.links[parent].mtu, parent=parent, vlan=int(vlan))
        case ["set", "dev", name, "up"]:
            host.links[name].up = True
        case ["set", "dev", name, "mtu", size]:
            for each in host.family(name):
                host.links[each].mtu = int(size)
            for link in host.vlans(name).values():
                link.mtu = min(link.mtu, int(size))
        case ["set", "dev", name, "type", "vlan", "egress-qos-map", *pairs]:
            merged = host.links[name].egress | _numbered(pairs)
            host.links[name].egress = {key: priority for key, priority in merged.items() if priority}
        case _:
            raise ValueError(args)


def _mlnx_qos(nic: Nic, args: list[str]) -> None:
    match args:
        case ["--dcbx", "os" | "fw" as mode]:
            nic.willing = mode == "fw"
        case ["--pfc", flags]:
            _set_pfc(nic, (priority for priority, flag in enumerate(flags.split(",")) if flag == "1"))
        case ["--trust", "pcp"]:
            nic.dscp = {}
        case ["--trust", "dscp"]:
            nic.dscp = nic.dscp or dict(DEFAULT_DSCP_MAP)
        case ["--dscp2prio", entry] if entry.startswith("set,"):
            _map_dscp(nic, [entry.removeprefix("set,").replace(",", ":")])
        case ["--prio_tc", classes, "--tsa", algorithms, "--tcbw", shares]:
            _set_ets(nic, classes.split(","), algorithms.split(","), shares.split(","))
        case _:
            raise ValueError(args)


def _dcb(nic: Nic, args: list[str]) -> None:
    match args:
        case ["dcbx", "set", "host", "ieee"]:
            nic.willing = False
        case ["pfc", "set", "prio-pfc", "all:off", *flags]:
            _set_pfc(nic, (int(flag.removesuffix(":on")) for flag in flags))
        case ["app", "flush", "dscp-prio"]:
            nic.dscp = {}
        case ["app", "add" | "replace", "dscp-prio", *pairs]:
            _map_dscp(nic, pairs)
        case ["ets", "set", *words] if words[::9] == ["prio-tc", "tc-tsa", "tc-bw"]:
            values = [word.partition(":")[2] for word in words]
            _set_ets(nic, values[1:9], values[10:18], values[19:])
        case _:
            raise ValueError(args)


def _set_pfc(nic: Nic, priorities: Iterable[int]) -> None:
    nic.pfc = tuple(priorities)
    if nic.pfc and nic.pause in PAUSE_FLAGS:
        nic.pause = "off"


def _map_dscp(nic: Nic, pairs: list[str]) -> None:
    nic.dscp = (known(nic.dscp) or {}) | _numbered(pairs)


def _set_ets(nic: Nic, classes: list[str], algorithms: list[str], shares: list[str]) -> None:
    nic.ets = Ets.model_validate({"classes": classes, "algorithms": algorithms, "shares": shares})


def _write(host: Host, path: str, text: str) -> None:
    if ecn := _ECN_FILE.fullmatch(path):
        nic, on = host.nics[ecn[1]], text == "1"
        if ecn[2] == "np":
            # Eight files, but one switch for the whole port.
            nic.notifies = tuple(PRIORITIES) if on else ()
        elif ecn[2] == "rp":
            others = set(known(nic.reacts) or ()) - {int(ecn[3])}
            nic.reacts = tuple(sorted(others | {int(ecn[3])} if on else others))
        else:
            nic.cnp_dscp = int(text)
        return
    for rdma in host.rdma or ():
        if path == rdma.path("mode"):
            rdma.transport = ROCE_MODES[text]
        elif path == rdma.path("tos"):
            rdma.tos = int(text)
        elif path == rdma.forced_tos_path:
            rdma.forced_tos = int(text)
        else:
            continue
        return
    raise ValueError(path)


def _numbered(pairs: Iterable[str]) -> dict[int, int]:
    return {int(key): int(value) for key, value in (pair.split(":") for pair in pairs)}
