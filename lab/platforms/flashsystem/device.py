"""One control enclosure: two canisters, each with two onboard ports, a RoCE card and an iWARP card."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lab.faults import Rejected
from lab.platforms.flashsystem.commands import Enclosure
from lab.platforms.flashsystem.errors import refusal
from lab.platforms.flashsystem.listings import CHAP_SECRET
from lab.platforms.flashsystem.rbash import RestrictedShell
from lab.platforms.flashsystem.system import LAYOUT, Canister, EthernetPort, Host, Ip, System
from lab.session import Account
from lab.storage import Portal, StorageProtocol
from lab.wire import Address, PortView, StoragePort
from lab.world import World

_WITHOUT_ISER = ("7300", "9500")


class FlashSystem(Enclosure):
    """A system of its own with `volumes`, or a `candidate` that another can add.

    Ports are named for the node and port id, as in node1/3, and on a candidate as in canister1/3.
    """

    platform = "flashsystem"
    role = "target"
    username = "superuser"
    secrets = (CHAP_SECRET,)

    def __init__(
        self,
        name: str,
        world: World,
        *,
        release: str = "8.6.0.4",
        model: str = "7200",
        volumes: Sequence[str] = ("vol0", "vol1"),
        candidate: bool = False,
    ) -> None:
        super().__init__(name, world)
        self.release, self.model = tuple(map(int, release.split("."))), model
        unique = self.mac().replace(":", "").upper()
        self.serial = f"78{unique[-5:]}"
        stem = "canister" if candidate else "node"
        self.canisters = [
            Canister(
                enclosure=self,
                serial=self.serial,
                slot=slot,
                ports={
                    number: EthernetPort(number=number, name=f"{stem}{slot}/{number}") for number in LAYOUT
                },
            )
            for slot in (1, 2)
        ]
        self._ports = {port.name: port for each in self.canisters for port in each.ports.values()}
        self.system = None
        if not candidate:
            self.system = System(
                name=name, id=f"00000204{unique[-8:]}", release=self.release, volumes=[*volumes]
            )
            self.system.take_in(self.canisters, 0)

    @property
    def data_ports(self) -> Sequence[str]:
        pairs = ((3, 4), (5, 6))
        return [each.ports[number].name for pair in pairs for each in self.canisters for number in pair]

    def open_session(self, account: Account) -> RestrictedShell:
        return RestrictedShell(self, account)

    def command(self, line: str) -> str:
        """What an administrator gets by typing a line."""
        return self.open_session(Account(self.username)).run(line)

    def start_quorum_application(self) -> None:
        if self.system is None or not self.system.quorum_built:
            raise ValueError("No quorum application has been built.")
        with self.arranging():
            self.system.quorum_starts_at = self.world.clock()

    def rejection(self, line: str) -> Rejected:
        return refusal(5786)

    def running(self) -> object:
        ports = [(port.mtu, port.host, sorted(port.ips), port.node_ip) for port in self._ports.values()]
        own = ports, [(each.id, each.site) for each in self.canisters]
        if (system := self.system) is None:
            return own
        hosts = {name: repr(host) for name, host in system.hosts.items()}
        tags = system.host_attach_cos, system.system_cos
        return own, tags, sorted(system.portsets), hosts, system.topology, system.quorum_built

    def saved(self) -> object:
        return self.running()

    def boot(self) -> None:
        """The array has no unsaved configuration."""

    def port_view(self, port: str) -> PortView:
        own, system = self._ports[port], self.system
        heard = self.heard_dcbx(port)
        tag = 0 if system is None else system.system_cos if own.node_ip else system.host_attach_cos
        ips = filter(None, (*own.ips, own.node_ip))
        return PortView(
            mtu=own.mtu,
            pcp_map={priority: priority for priority in range(8)},
            pfc=heard.pfc if heard else frozenset(),
            addresses=tuple(Address(ip.cidr, ip.vlan or None) for ip in ips),
            storage_priority=tag,
            idle=own.node_ip is not None,
        )

    def portals(self) -> Sequence[Portal]:
        system = self.system
        return [
            Portal(
                port=port.name,
                address=ip.address,
                protocols=protocols,
                name=system.iqn(canister) if "iscsi" in protocols else system.nqn,
                controller=canister.name,
                hosts={
                    host.initiator: tuple(host.volumes)
                    for host in system.hosts.values()
                    if host.portset == ip.portset and host.protocol in kinds
                },
            )
            for canister, port, ip in (system.addresses() if system else ())
            if system
            and canister.enclosure is self
            and port.host
            and system.portsets[ip.portset][1] == "host"
            for protocols, kinds in self._services(port)
        ]

    def _services(self, port: EthernetPort) -> Iterator[tuple[tuple[StorageProtocol, ...], tuple[str, ...]]]:
        """What a port listens for, with the values of `mkhost -protocol` that may use it."""
        iser = port.speaks != "TCP" and self.release < (9,) and self.model not in _WITHOUT_ISER
        yield ("iscsi", "iser") if iser else ("iscsi",), ("scsi", "iscsi")
        if port.speaks == "RoCE" and self.release >= (8, 5):
            yield ("nvme_rdma",), ("rdmanvme",)
        if port.speaks == "RoCE" and self.release >= (8, 6):
            yield ("nvme_tcp",), ("tcpnvme",)

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        own = self._ports[port]
        for canister in self.canisters:
            canister.ports[own.number].mtu, canister.ports[own.number].host = storage.mtu, True
        if self.system and storage.lossless:
            self.system.host_attach_cos = storage.lossless.priority
        if self.system and storage.address:
            address, _, prefix = storage.address.partition("/")
            ip = Ip(address, int(prefix), storage.vlan * storage.tagged, portset="portset0")
            gateway = "" if self.system.has_portsets else f"{address.rpartition('.')[0]}.1"
            own.ips = [each for each in own.ips if each.portset != ip.portset]
            own.ips.append(replace(ip, gateway=gateway, id=self.system.free_address_id()))

    def randomise(self, chance: random.Random) -> None:
        system = self.system
        if system is None:
            return
        system.host_attach_cos, system.system_cos = chance.choice((0, 0, 4)), chance.choice((0, 5))
        for number in LAYOUT:
            mtu, host = chance.choice((1500, 1500, 9000)), chance.random() < 0.8 or not system.has_portsets
            for canister in self.canisters:
                port = canister.ports[number]
                port.mtu, port.host, port.ips = mtu, host, []
                if chance.random() < 0.4:
                    subnet, vlan = f"10.{number}.0", chance.choice((0, 200 + number))
                    ip = Ip(f"{subnet}.1{canister.slot}", 24, vlan, f"{subnet}.1", "portset0")
                    port.ips.append(replace(ip, id=system.free_address_id()))
        system.hosts = {"backup": Host(id=0, protocol="scsi", initiator="iqn.1994-05.com.example:backup")}
