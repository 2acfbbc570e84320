"""A Quantum F-Series. Quantum documents three commands and none of their output.

So the prompt, the tables, the error words, the MTU and the array's names here are MADE UP, and so is
the choice to take the last arguments of `conf_iface rdma_pfc` for VLAN, socket priority and 802.1p.
"""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from ipaddress import IPv4Interface
from typing import NamedTuple

from lab.device import LabDevice
from lab.faults import Rejected
from lab.lab import Lab
from lab.session import Account, Result, Session, Stdin
from lab.storage import ANYONE, Portal
from lab.wire import SAME_PRIORITY, Address, PortView, StoragePort
from lab.world import World

_INTERFACES = ("s1p1", "s1p2", "s3p1", "s3p2")
_ARGUMENTS = {
    "rdma_pfc": re.compile(r"(?P<vlan>[0-9]{1,4}) [0-7] (?P<priority>[0-7])"),
    "rdma_global": re.compile(""),
    "tcp_stor": re.compile(r"(?:--vlan (?P<vlan>[0-9]{1,4}))?"),
}
_USAGE = "usage: conf_iface MODE INTERFACE ADDRESS NETMASK [ARGUMENTS]"


class Interface(NamedTuple):
    mode: str
    cidr: str
    vlan: int | None = None
    priority: int = 0
    # False on one that was set up before QBSP 2.3.1.
    nvme: bool = True

    @property
    def ip(self) -> str:
        return self.cidr.partition("/")[0]


class FSeries(LabDevice):
    """Its own address is controller 1's. `add_array` gives controller 2 one too."""

    platform = "fseries"
    role = "target"
    # Whether a real one speaks LLDP is not known, so nothing may rely on it.
    sends_lldp = False

    def __init__(
        self, name: str, world: World, *, volumes: Sequence[str] = ("media1", "media2"), nvme: bool = True
    ) -> None:
        """`nvme=False` is a release before QBSP 2.3.1."""
        super().__init__(name, world)
        self.volumes, self.nvme = tuple(volumes), nvme
        self.interfaces: dict[str, Interface] = {}
        # Faults: ports whose NVMe port is not active, and volumes that are not enabled.
        self.inactive: set[str] = set()
        self.disabled: set[str] = set()

    @property
    def data_ports(self) -> Sequence[str]:
        return [f"c{controller}:{interface}" for interface in _INTERFACES for controller in (1, 2)]

    def running(self) -> object:
        return dict(self.interfaces)

    def saved(self) -> object:
        return self.running()

    def boot(self) -> None:
        for other in self.other_endpoints:
            other.drop_connections()

    def randomise(self, chance: random.Random) -> None:
        self.interfaces = {
            port: Interface("tcp_stor", f"203.0.113.{number}/24", nvme=chance.random() < 0.5)
            for number, port in enumerate(self.data_ports, 1)
            if chance.random() < 0.5
        }

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        mode, priority = ("rdma_pfc", storage.lossless.priority) if storage.lossless else ("tcp_stor", 0)
        vlan = storage.vlan if storage.tagged else None
        if storage.address:
            self.interfaces[port] = Interface(mode, storage.address, vlan, priority, self.nvme)

    def port_view(self, port: str) -> PortView:
        if (interface := self.interfaces.get(port)) is None:
            return PortView(speed_mbps=100_000)
        return PortView(
            speed_mbps=100_000,
            mtu=9000,
            pcp_map=SAME_PRIORITY,
            pfc=frozenset([interface.priority] if interface.mode == "rdma_pfc" else []),
            global_pause=interface.mode == "rdma_global",
            addresses=(Address(interface.cidr, interface.vlan),),
            storage_priority=interface.priority,
        )

    def portals(self) -> Sequence[Portal]:
        portals = []
        for port, interface in self.interfaces.items():
            tcp = interface.mode == "tcp_stor"
            scsi = Portal(
                port=port,
                address=interface.ip,
                protocols=("iscsi" if tcp else "iser",),
                name=f"iqn.2024-01.example.lab:{self.name}",
                controller=port[:2],
                hosts={ANYONE: self.volumes},
            )
            portals.append(scsi)
            if interface.nvme and port not in self.inactive:
                name = f"nqn.2024-01.example.lab:{self.name}"
                portals.append(replace(scsi, protocols=("nvme_tcp" if tcp else "nvme_rdma",), name=name))
        return portals

    def rejection(self, line: str) -> Rejected:
        return Rejected("Error: operation failed")

    def open_session(self, account: Account) -> Session:
        return _Shell(self, 1, account)

    def execute(self, command: str, account: Account, stdin: Stdin) -> Result:
        reply = self.open_session(account).run(stdin().strip() if command == "sh -s" else command)
        return Result(reply, status=127 if reply.endswith("command not found\n") else 0)

    def conf_iface(self, controller: int, words: Sequence[str]) -> str:
        if len(words) < 4 or words[0] not in _ARGUMENTS or words[1] not in _INTERFACES:
            raise Rejected(_USAGE)
        mode, name, address, mask, *rest = words
        if not (given := _ARGUMENTS[mode].fullmatch(" ".join(rest))):
            raise Rejected(_USAGE)
        vlan, priority = (given.groupdict().get(key) for key in ("vlan", "priority"))
        try:
            interface = IPv4Interface(f"{address}/{mask}")
        except ValueError:
            raise Rejected("Error: invalid address or netmask") from None
        if "." not in mask or (vlan and not 1 <= int(vlan) <= 4094):
            raise Rejected("Error: invalid netmask or VLAN")
        port = f"c{controller}:{name}"
        self.interfaces[port] = Interface(
            mode, interface.with_prefixlen, int(vlan) if vlan else None, int(priority or 0), self.nvme
        )
        self.disturb([port], flap=True)
        return ""

    def show_nvme_tgt_port(self, controller: int) -> str:
        rows = [
            (number, "TCP" if each.mode == "tcp_stor" else "RDMA", each.ip, port not in self.inactive)
            for number, (port, each) in enumerate(sorted(self.interfaces.items()), 1)
            if each.nvme and port.startswith(f"c{controller}")
        ]
        return _table([("ID", "Transport", "IP Address", "Active"), *rows])

    def show_nvme_tgt_ns(self, controller: int) -> str:
        rows = [
            (number, volume, owner, volume not in self.disabled)
            for number, volume in enumerate(self.volumes, 1)
            for owner in (1, 2)
        ]
        return _table([("NSID", "Volume", "Controller", "Enabled"), *rows])


def _table(rows: Sequence[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(f"{cell!s:<15}" for cell in row) + " |" for row in rows]
    ruler = "+" + "-" * (len(lines[0]) - 2) + "+"
    return "\n".join([ruler, lines[0], ruler, *lines[1:], ruler, ""])


class _Shell(Session):
    greeting = "Simulated F-Series. Its output is made up.\n"

    def __init__(self, array: FSeries, controller: int, account: Account) -> None:
        self._array, self._controller, self._account = array, controller, account

    def prompt(self) -> str:
        return f"[{self._account.username}@{self._array.name}-c{self._controller} ~]$ "

    def run(self, line: str) -> str:
        if not (words := line.split()):
            return ""
        array, controller, writes = self._array, self._controller, words[0] == "conf_iface"
        shows = {"show_nvme_tgt_port": array.show_nvme_tgt_port, "show_nvme_tgt_ns": array.show_nvme_tgt_ns}

        def act() -> str:
            if writes and self._account.read_only:
                raise Rejected("conf_iface: Permission denied")
            if writes:
                return array.conf_iface(controller, words[1:])
            if array.nvme and words[0] in shows:
                return shows[words[0]](controller)
            raise Rejected(f"bash: {words[0]}: command not found")

        try:
            return array.perform(line, "write" if writes else "read", act, context=f"c{controller}") or ""
        except Rejected as refusal:
            return f"{refusal.text}\n"


class _SecondController(FSeries):
    """Only a way in: the array keeps the ports, the record and the faults."""

    def __init__(self, name: str, world: World, *, array: FSeries) -> None:
        super().__init__(name, world)
        self._array = array

    def open_session(self, account: Account) -> Session:
        return _Shell(self._array, 2, account)

    def run_at_once(self, commands: Callable[[], object]) -> bool:
        return self._array.run_at_once(commands)


def add_array(lab: Lab, name: str, *, nvme: bool = True) -> FSeries:
    array = lab.add(FSeries, name, nvme=nvme)
    array.other_endpoints = [lab.add(_SecondController, f"{name}-c2", array=array)]
    return array
