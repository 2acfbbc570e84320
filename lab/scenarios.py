"""Ready-made fabrics, working from the start and built without any driver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from ipaddress import IPv4Network

from lab.device import LabDevice
from lab.lab import Lab
from lab.platforms.linux.host import LinuxHost
from lab.platforms.nxos.device import NexusSwitch
from lab.platforms.windows.device import WindowsHost
from lab.wire import Lossless, PortId, StoragePort

# Each side's name, VLAN and subnet.
_SIDES = (("A", 101, IPv4Network("192.0.2.0/24")), ("B", 102, IPv4Network("198.51.100.0/24")))
_FIRST_ADDRESS = 11
DEMO_DESIGN = Lossless(
    priority=3, share_percent=50, cluster_priority=7, cluster_percent=2, ecn=(150, 1500, 100)
)
DEMO_LOAD = 0.6


@dataclass(frozen=True, kw_only=True)
class Side:
    name: str
    vlan: int
    subnet: str
    switch: LabDevice
    # In the order of the hosts: `host_ports[n]` is cabled to `switch_ports[n]` and has `addresses[n]`.
    switch_ports: tuple[PortId, ...]
    host_ports: tuple[PortId, ...]
    addresses: tuple[str, ...]

    @property
    def members(self) -> tuple[PortId, ...]:
        return self.switch_ports + self.host_ports


@dataclass(frozen=True, kw_only=True)
class Fabric:
    hosts: tuple[LabDevice, ...]
    sides: tuple[Side, ...]
    tagged: bool
    mtu: int
    # The design that the ports were given, if any.
    lossless: Lossless | None

    @property
    def switches(self) -> tuple[LabDevice, ...]:
        return tuple(side.switch for side in self.sides)

    @property
    def devices(self) -> tuple[LabDevice, ...]:
        return self.switches + self.hosts

    def set_up(self) -> None:
        """Give every member port its storage settings, as is needed again after a `scramble`."""
        for side in self.sides:
            storage = StoragePort(vlan=side.vlan, tagged=self.tagged, mtu=self.mtu, lossless=self.lossless)
            for end in side.switch_ports:
                side.switch.set_up_storage(end.port, storage)
            for host, end, address in zip(self.hosts, side.host_ports, side.addresses, strict=True):
                host.set_up_storage(end.port, replace(storage, address=address))


def dual_sided(
    lab: Lab,
    switch_platform: str,
    host_platform: str | Sequence[str],
    *,
    hosts: int = 2,
    lossless: Lossless | bool = False,
    mtu: int = 9000,
    tagged: bool = True,
    prefix: str = "",
    sides: int = 2,
) -> Fabric:
    """Switches sw-a and sw-b, and hosts h1, h2 and so on with a port on each.

    A list of platforms gives one host of each. `lossless=True` is 802.1p priority 3 at 50%. `prefix`
    goes before every name, for a lab with several fabrics.
    """
    platforms = [host_platform] * hosts if isinstance(host_platform, str) else host_platform
    switches = [lab.add(switch_platform, f"{prefix}sw-{name.lower()}") for name, *_ in _SIDES[:sides]]
    added = [lab.add(platform, f"{prefix}h{number}") for number, platform in enumerate(platforms, 1)]
    design = Lossless() if lossless is True else lossless or None
    return connect(lab, switches, added, lossless=design, mtu=mtu, tagged=tagged)


# Side A alone, so that every disruption is an outage.
single_sided = partial(dual_sided, sides=1)


def demo_fabric(lab: Lab, *, faults: bool = True) -> Fabric:
    """Two Nexus switches, two Windows and two Linux hosts, built to `DEMO_DESIGN` and under load.

    Its five faults leave every path working, and each can be put right on its own port.
    """
    switch_a, switch_b = (lab.add(NexusSwitch, name) for name in ("leaf-a", "leaf-b"))
    windows = [lab.add(WindowsHost, name) for name in ("win-01", "win-02")]
    linux = [lab.add(LinuxHost, name) for name in ("linux-01", "linux-02")]
    fabric = connect(lab, (switch_a, switch_b), (*windows, *linux), lossless=DEMO_DESIGN)
    for side, switch in zip(fabric.sides, (switch_a, switch_b), strict=True):
        for near, far in zip(side.switch_ports, side.host_ports, strict=True):
            switch.configure(f"interface {near.port}", f"description {far.device} {far.port}")
    if faults:
        switch_a.configure("interface Ethernet1/1", "no priority-flow-control mode on")
        switch_b.configure("interface Ethernet1/3", "no service-policy type qos input STORAGE_IN")
        _make_willing(windows[1], windows[1].data_ports[1])
        _turn_pfc_off(linux[0], linux[0].data_ports[0])
        side_b = fabric.sides[1]
        starved = StoragePort(vlan=side_b.vlan, lossless=replace(DEMO_DESIGN, share_percent=20))
        linux[1].set_up_storage(side_b.host_ports[3].port, starved)
    lab.set_load(DEMO_LOAD)
    return fabric


def _make_willing(host: WindowsHost, port: str) -> None:
    with host.arranging():
        host.machine.dcb.willing = host.machine.nics[port].dcb.willing = True


def _turn_pfc_off(host: LinuxHost, port: str) -> None:
    with host.arranging():
        for kernel in (host.kernel, host.setup.initial):
            kernel.nics[port].set_pfc(frozenset())


def connect(
    lab: Lab,
    switches: Sequence[LabDevice],
    hosts: Sequence[LabDevice],
    *,
    lossless: Lossless | None = None,
    mtu: int = 9000,
    tagged: bool = True,
) -> Fabric:
    """Make a fabric of devices already in the lab, with one side for each of one or two switches."""
    sides = []
    for index, (switch, (name, vlan, subnet)) in enumerate(
        zip(switches, _SIDES[: len(switches)], strict=True)
    ):
        switch_ports = tuple(PortId(switch.name, port) for port in switch.data_ports[: len(hosts)])
        host_ports = tuple(PortId(host.name, host.data_ports[index]) for host in hosts)
        for host, near, far in zip(hosts, switch_ports, host_ports, strict=True):
            lab.cable(switch, near.port, host, far.port)
        addresses = tuple(f"{subnet[_FIRST_ADDRESS + n]}/{subnet.prefixlen}" for n in range(len(hosts)))
        sides.append(
            Side(
                name=name,
                vlan=vlan,
                subnet=str(subnet),
                switch=switch,
                switch_ports=switch_ports,
                host_ports=host_ports,
                addresses=addresses,
            )
        )
    fabric = Fabric(hosts=tuple(hosts), sides=tuple(sides), tagged=tagged, mtu=mtu, lossless=lossless)
    fabric.set_up()
    return fabric
