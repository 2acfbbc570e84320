"""The switch with its CLI, and its starting configurations."""

import random
from collections.abc import Iterator

from lab.platforms.os9 import show  # noqa: F401  Importing it fills the command table.
from lab.platforms.os9.session import Os9Session
from lab.platforms.os9.switch import Os9Switch
from lab.session import Account
from lab.wire import Lossless, StoragePort
from lab.world import World

# Made up, so that a test can look for them where they must not be.
SECRETS = ("1ab5ec4e7a07e9ab1e", "1ab5ec4e7b41ad3170", "lab-c0mmunity")


def _factory(hostname: str, ports: int) -> str:
    enable, password, community = SECRETS
    interfaces = "".join(
        f"interface twentyFiveGigE 1/{number}\n no ip address\n no shutdown\n!\n"
        for number in range(1, ports + 1)
    )
    return f"""! Version 9.14(2.4)
!
hostname {hostname}
!
protocol lldp
!
enable password 7 {enable}
!
username admin password 7 {password} privilege 15
!
stack-unit 1 provision S5048F-ON
!
{interfaces}interface ManagementEthernet 1/1
 ip address 127.0.0.1/8
 no shutdown
!
interface Vlan 1
!
snmp-server community {community} ro
!
ip ssh server enable
!
line console 0
line vty 0
!
end
"""


class Os9Device(Os9Switch):
    """An S5048F-ON with `ports` enabled ports, or whatever switch printed the text of `config`."""

    secrets = SECRETS

    def __init__(self, name: str, world: World, *, config: str | None = None, ports: int = 16) -> None:
        listing = _factory(name, ports) if config is None else config
        super().__init__(name, world, listing.removeprefix("Current Configuration ...\n"))

    def open_session(self, account: Account) -> Os9Session:
        return Os9Session(self, account)

    def storage_lines(self, port: str, storage: StoragePort) -> Iterator[str]:
        bridged = self.channel_of(port) or port
        for name in (port, bridged):
            yield from (f"interface {name}", "no shutdown", "mtu 9216" if storage.mtu > 1500 else "no mtu")
        if not self.interface(bridged).child("switchport"):
            yield from ("portmode hybrid", "switchport")
        hybrid = self.interface(bridged).child("portmode hybrid")
        for vlan in self.vlans_of(bridged, "untagged"):
            if not (hybrid and storage.tagged) or vlan == storage.vlan:
                yield from (f"interface vlan {vlan}", f"no untagged {bridged}")
        for vlan in () if storage.tagged else self.vlans_of(bridged, "tagged"):
            if not hybrid or vlan == storage.vlan:
                yield from (f"interface vlan {vlan}", f"no tagged {bridged}")
        yield from (
            f"interface vlan {storage.vlan}",
            f"{'tagged' if storage.tagged else 'untagged'} {bridged}",
        )
        if storage.lossless:
            yield from self._lossless_lines(port, storage.lossless, "STORAGE")

    def _lossless_lines(self, port: str, design: Lossless, stem: str) -> Iterator[str]:
        classes = {design.priority: f"bandwidth {design.share_percent} pfc on"}
        rest = 100 - design.share_percent
        if design.cluster_priority is not None:
            classes[design.cluster_priority] = f"bandwidth {design.cluster_percent} pfc off"
            rest -= design.cluster_percent
        if design.marking == "dscp":
            classes.setdefault(design.cnp_dscp // 8, "strict-priority pfc off")
        numbers = {self.queues[priority]: number for number, priority in enumerate(classes, 1)}
        name = f"{stem}_{design.priority}_{design.share_percent}_{design.cluster_priority}_{design.marking}"
        for each in self.data_ports:
            if " on" in self.flowcontrol(each):
                yield from (f"interface {each}", "flowcontrol rx off tx off")
        yield from ("end", "configure terminal", "dcb enable", f"dcb-map {name}")
        yield f"priority-group 0 bandwidth {rest} pfc off"
        yield from (f"priority-group {number} {line}" for number, line in enumerate(classes.values(), 1))
        yield f"priority-pgid {' '.join(str(numbers.get(queue, 0)) for queue in self.queues)}"
        if design.marking == "dscp":
            yield from (f"policy-map-input {stem}_IN", "trust diffserv")
        yield f"interface {port}"
        for prefix in ("dcb-map", "pfc priority", "service-policy input"):
            yield from (f"no {node.line}" for node in self.interface(port).find(prefix))
        yield f"dcb-map {name}"
        yield f"service-policy input {stem}_IN" if design.marking == "dscp" else "service-class dynamic dot1p"
        if design.watchdog:
            yield "storm-control pfc in queue-drop"

    def random_lines(self, chance: random.Random) -> Iterator[str]:
        free = [port for port in self.data_ports if not self.channel_of(port)]
        ports = [port for port in free if not self.interface(port).find("ip address")][:8]
        vlans = chance.sample(range(200, 260), 3)
        yield from (f"interface vlan {vlan}" for vlan in vlans)
        yield from ("exit", "dcb-map UNUSED", "priority-group 0 bandwidth 100 pfc off")
        yield from ("priority-pgid 0 0 0 0 0 0 0 0", "exit")
        if chance.random() < 0.3:
            yield "service-class dynamic dot1p"
        with_dcb = chance.random() < 0.6
        for port in ports:
            node = self.interface(port)
            yield from (f"interface {port}", f"description rack {chance.randrange(1, 40)}")
            yield chance.choice(("no mtu", "mtu 9000", "mtu 9216"))
            if not node.child("switchport") and chance.random() < 0.7:
                yield from chance.choice((["switchport"], *[["portmode hybrid", "switchport"]] * 2))
            if node.child("portmode hybrid") and not self.vlans_of(port, "untagged"):
                yield from (f"interface vlan {chance.choice(vlans[:2])}", f"tagged {port}")
                yield from (f"interface vlan {vlans[2]}", f"untagged {port}")[: chance.choice((0, 2))]
            if with_dcb and chance.random() < 0.4:
                eight = max(self.queues) == 7
                design = Lossless(
                    priority=chance.choice((3, 4)),
                    share_percent=chance.choice((20, 50, 70)),
                    marking=chance.choice(("pcp", "dscp")) if eight else "pcp",
                    cluster_priority=chance.choice((None, 5, 7)),
                )
                yield from self._lossless_lines(port, design, "OLD")
            elif with_dcb and not node.find("dcb-map") and not node.find("flowcontrol"):
                yield from (f"interface {port}", "pfc priority 4")[: chance.choice((0, 0, 2))]
        if not with_dcb and not self.tree.child("dcb enable") and chance.random() < 0.3:
            yield from (f"interface {chance.choice(ports[:6])}", "flowcontrol rx on tx off")
