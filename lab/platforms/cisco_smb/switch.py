"""An SG500X on release 1: its configuration, and what that makes its ports do."""

import random
from collections.abc import Sequence

from lab import ranges
from lab.configtree import Node
from lab.device import LabDevice
from lab.wire import PortView, StoragePort
from lab.world import World

SECRETS = (
    "5e6f1c0ad2b94877a3c1d0e9f8b7a6554433c2d1",
    "lab-Smb-community",
    "bGFiLXNtYi1yYWRpdXM=",
    "c3NkLWxhYg0a9f",
)
_FACTORY = """\
config-file-header
{name}
v1.4.11.5 / R800_NIK_1_4_220_026
CLI v1.0
set system mode switch queues-mode 4

file SSD indicator encrypted
@
ssd-control-start
ssd config
ssd file passphrase control unrestricted
no ssd file integrity control
ssd-control-end {secrets[3]}
!
vlan database
vlan 10
exit
hostname {name}
encrypted radius-server key {secrets[2]}
username admin password encrypted {secrets[0]} privilege 15
ip ssh server
snmp-server server
snmp-server community {secrets[1]} ro view Default
!
interface vlan 10
 ip address 203.0.113.5 255.255.255.0
!
exit"""
_FULL_NAMES = {"gi": "gigabitethernet", "te": "tengigabitethernet"}


class Switch(LabDevice):
    platform = "cisco_smb"
    role = "switch"
    legacy_ssh = True
    system_description = "SG500X-48 48-Port Gigabit with 4-Port 10-Gigabit Stackable Managed Switch"
    secrets = SECRETS

    def __init__(
        self, name: str, world: World, *, config: str | None = None, password_expired: bool = False
    ) -> None:
        super().__init__(name, world)
        self.password_expired = password_expired
        self.startup = Node.parse(config or _FACTORY.format(name=name, secrets=SECRETS))
        self.boot()

    @property
    def data_ports(self) -> Sequence[str]:
        """The 10G ones first, for storage."""
        return [
            *(f"te1/1/{number}" for number in range(1, 5)),
            *(f"gi1/1/{number}" for number in range(1, 49)),
        ]

    def asks_login_in_terminal(self) -> bool:
        return self.config.child("ip ssh password-auth") is None

    def running(self) -> object:
        return self.config.render(" ")

    def saved(self) -> object:
        return self.startup.render(" ")

    def boot(self) -> None:
        self.config = self.startup.copy()
        # The one setting that waits for a reset.
        self.jumbo = self.config.child("port jumbo-frame") is not None

    def lldp_name(self) -> str:
        return self.config.value("hostname") or self.name

    def port_view(self, port: str) -> PortView:
        block = self.config.child(_heading(port)) or Node()
        access = block.value("switchport mode") == "access"
        allowed = None if access else block.value("switchport trunk allowed vlan add")
        untagged = block.value("switchport access vlan" if access else "switchport trunk native vlan")
        return PortView(
            enabled=block.child("shutdown") is None,
            speed_mbps=10_000 if port.startswith("te") else 1000,
            mtu=9000 if self.jumbo else 1500,
            tagged_vlans=ranges.expand(allowed, 1, 4094) if allowed else frozenset(),
            untagged_vlan=int(untagged or 1),
            global_pause=block.value("flowcontrol") == "on",
        )

    def randomise(self, chance: random.Random) -> None:
        for port in chance.sample(self.data_ports[:8], 4):
            self.interface(port).put("flowcontrol", chance.choice(("on", "off")))
            vlan, mtu = chance.choice((10, 20, 30)), chance.choice((1500, 9000))
            self.configure_storage(port, StoragePort(vlan=vlan, mtu=mtu, tagged=chance.random() < 0.5))

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        top = self.config.children
        [vlans] = [line for line in self.config.find("vlan") if line.line != "vlan database"]
        vlans.line, vlans.raw = (
            f"vlan {ranges.compress({storage.vlan, *ranges.expand(vlans.line[5:], 1, 4094)})}",
            None,
        )
        if storage.mtu > 1500 and not self.config.child("port jumbo-frame"):
            top.insert(top.index(vlans) + 2, Node("port jumbo-frame"))
        block = self.interface(port)
        block.remove("switchport")
        block.put(f"switchport trunk {'allowed vlan add' if storage.tagged else 'native vlan'}", storage.vlan)
        self.startup = self.config.copy()
        self.boot()

    def interface(self, port: str) -> Node:
        """The port's block, added before the closing `exit` if it has none."""
        if (block := self.config.child(_heading(port))) is None:
            block = Node(_heading(port), above=["!"])
            self.config.children.insert(-1, block)
        return block


def _heading(port: str) -> str:
    return f"interface {_FULL_NAMES[port[:2]]}{port[2:]}"
