"""A host's configuration as the planner edits it. It is kept in `State.native`."""

from pydantic import BaseModel

from lossless.state import Address, RdmaTransport

PLATFORM = "esxi"
ROUND_ROBIN = "VMW_PSP_RR"
_ALL_VLANS = 4095


class Nic(BaseModel):
    driver: str
    mtu: int
    # Receive and send, as configured. PFC overrides them.
    pause: tuple[bool, bool] | None = None
    rdma_device: str | None = None
    transport: RdmaTransport | None = None
    # Whether DCBX, not the module's parameters, decides its PFC.
    negotiates: bool = False


class PortGroup(BaseModel):
    vlan: int = 0
    uplinks: list[str]


class Switch(BaseModel):
    mtu: int = 1500
    uplinks: list[str] = []
    distributed: bool = False
    groups: dict[str, PortGroup] = {}
    # The VMkernel adapters on a distributed switch, whose port groups the host does not list.
    clients: list[str] = []


class Vmk(BaseModel):
    group: str
    mtu: int
    cidr: str | None = None
    dhcp: bool = False
    management: bool = False


class Module(BaseModel):
    # As staged for the next boot.
    options: str
    parameters: list[str]


class IserAdapter(BaseModel):
    iqn: str
    bound: list[str] = []


class Disk(BaseModel):
    policy: str
    targets: list[str]


class Host(BaseModel):
    nics: dict[str, Nic]
    switches: dict[str, Switch]
    vmks: dict[str, Vmk]
    modules: dict[str, Module]
    # Both by uplink. A host's vmhba numbers can change at a boot, so they are not kept.
    iser: dict[str, IserAdapter] = {}
    nvme: list[str] = []
    # Only the iSER disks that are not on round robin.
    disks: dict[str, Disk] = {}

    def switch_of(self, nic: str) -> str | None:
        return next((name for name, switch in self.switches.items() if nic in switch.uplinks), None)

    def home_of(self, vmk: str) -> tuple[Switch | None, PortGroup | None]:
        """An adapter on a distributed switch has no port group here."""
        for switch in self.switches.values():
            if vmk in switch.clients:
                return switch, None
        label = self.vmks[vmk].group
        homes = ((each, each.groups[label]) for each in self.switches.values() if label in each.groups)
        return next(homes, (None, None))

    def uplinks_of(self, vmk: str) -> list[str]:
        switch, group = self.home_of(vmk)
        return group.uplinks if group else switch.uplinks if switch else []

    def vlan_of(self, vmk: str) -> int | None:
        """0 is untagged, and None is a VLAN that only vCenter knows."""
        group = self.home_of(vmk)[1]
        return group.vlan % _ALL_VLANS if group else None

    def teamed(self) -> list[str]:
        """The adapters that can use several uplinks. Each is shown as a port of its own."""
        return [
            name for name, vmk in self.vmks.items() if not vmk.management and len(self.uplinks_of(name)) > 1
        ]

    def vmks_of(self, port: str) -> list[str]:
        """The adapters whose MTU, VLAN and address are shown as this port's."""
        if port in self.vmks:
            return [port]
        return [
            name for name, vmk in self.vmks.items() if not vmk.management and self.uplinks_of(name) == [port]
        ]

    def wires_of(self, port: str) -> list[str]:
        return self.uplinks_of(port) if port in self.vmks else [port]

    def addresses_of(self, port: str) -> tuple[Address, ...]:
        held = ((self.vmks[name].cidr, self.vlan_of(name)) for name in self.vmks_of(port))
        return tuple(Address(cidr=cidr, vlan=vlan or None) for cidr, vlan in held if cidr)
