"""What an ESXi host stores."""

from dataclasses import dataclass, field
from ipaddress import IPv4Interface

from lab.wire import StoragePort

MANAGEMENT_NIC = "vmnic0"
CORE, RDMA = "nmlx5_core", "nmlx5_rdma"
# Each module's parameters, with their descriptions.
PARAMETERS = {
    CORE: {
        "dcbx": "Set DCBX operational mode\nValues : 0 - Disabled, 1 - Hardware, 2 - Software, 3 - Either",
        "ecn": "Enable ECN\nValues : 1 - enabled, 0 - disabled",
        "max_vfs": "Number of PCI VFs to initialize\nDefault: 0",
        "pfcrx": "Priority based Flow Control policy on RX.\nValues : 0-255\nDefault: 0",
        "pfctx": "Priority based Flow Control policy on TX.\nValues : 0-255\nDefault: 0",
        "trust_state": "Port policy to calculate the priority\nValues : 1 - PCP, 2 - DSCP\nDefault: 1",
    },
    RDMA: {
        "dscp_force": "DSCP value to force on outgoing RoCE traffic.\nValues : -1 - Disabled, 0-63",
        "enable_nmlx_debug": "Enable debug prints\nDefault: 0",
        "pcp_force": "PCP value to force on outgoing RoCE traffic.\nValues : -1 - Disabled, 0-7",
    },
}


@dataclass
class VSwitch:
    mtu: int = 1500
    uplinks: list[str] = field(default_factory=list)
    active: list[str] = field(default_factory=list)
    distributed: bool = False


@dataclass
class PortGroup:
    switch: str
    vlan: int = 0
    # None follows the switch.
    active: list[str] | None = None


@dataclass
class Vmk:
    group: str
    mtu: int = 1500
    address: IPv4Interface | None = None
    dhcp: bool = False


@dataclass
class IserAdapter:
    name: str
    iqn: str
    bound: set[str] = field(default_factory=set)
    # Address and IQN.
    targets: set[tuple[str, str]] = field(default_factory=set)


@dataclass
class NvmeAdapter:
    name: str
    # Address and NQN, by controller number.
    controllers: dict[int, tuple[str, str]] = field(default_factory=dict)


@dataclass
class Config:
    options: dict[str, str]
    # Receive and send, by uplink.
    pause: dict[str, tuple[bool, bool]]
    switches: dict[str, VSwitch]
    groups: dict[str, PortGroup]
    vmks: dict[str, Vmk]
    # Both by uplink.
    iser: dict[str, IserAdapter] = field(default_factory=dict)
    nvme: dict[str, NvmeAdapter] = field(default_factory=dict)
    # Only the disks whose path policy is not the default.
    policies: dict[str, str] = field(default_factory=dict)

    def uplinks_of(self, group: str) -> list[str]:
        own = self.groups[group]
        return self.switches[own.switch].active if own.active is None else own.active

    def vmks_on(self, nic: str) -> dict[str, Vmk]:
        """Those whose traffic leaves by this uplink while all links are up."""
        return {name: vmk for name, vmk in self.vmks.items() if self.uplinks_of(vmk.group)[:1] == [nic]}

    def switch_of(self, nic: str) -> VSwitch | None:
        return next((switch for switch in self.switches.values() if nic in switch.uplinks), None)

    def mtu_of(self, nic: str) -> int:
        switch = self.switch_of(nic)
        return switch.mtu if switch else 1500

    def carry(self, nic: str, number: int, storage: StoragePort) -> None:
        """One vSwitch, port group and VMkernel adapter for an uplink, as VMware lays out iSER."""
        self.switches[f"vSwitch{number}"] = VSwitch(storage.mtu, [nic], [nic])
        self.groups[f"Storage {number}"] = PortGroup(f"vSwitch{number}", storage.vlan * storage.tagged)
        vmk = self.vmks.setdefault(f"vmk{number}", Vmk(f"Storage {number}"))
        vmk.mtu = storage.mtu
        if storage.address:
            vmk.address = IPv4Interface(storage.address)
        if design := storage.lossless:
            by_dscp, bitmap = design.marking == "dscp", f"{1 << design.priority:#04x}"
            self.options = {
                CORE: f"pfctx={bitmap} pfcrx={bitmap} trust_state={1 + by_dscp}"
                + " ecn=1" * bool(design.ecn),
                RDMA: f"pcp_force={design.priority}" + f" dscp_force={design.dscp}" * by_dscp,
            }


def factory(nics: tuple[str, ...]) -> Config:
    return Config(
        options=dict.fromkeys(PARAMETERS, ""),
        pause=dict.fromkeys((MANAGEMENT_NIC, *nics), (True, True)),
        switches={"vSwitch0": VSwitch(1500, [MANAGEMENT_NIC], [MANAGEMENT_NIC])},
        groups={"VM Network": PortGroup("vSwitch0"), "Management Network": PortGroup("vSwitch0")},
        vmks={"vmk0": Vmk("Management Network", dhcp=True)},
    )


def values_in(options: str) -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in options.split())}
