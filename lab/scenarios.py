"""Ready-made fabrics, working from the start and built without any driver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Network

from lab.device import LabDevice
from lab.lab import Lab
from lab.wire import Lossless, PortId, StoragePort

# Each side's name, VLAN and subnet.
_SIDES = (("A", 101, IPv4Network("192.0.2.0/24")), ("B", 102, IPv4Network("198.51.100.0/24")))
_FIRST_ADDRESS = 11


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


def single_sided(
    lab: Lab,
    switch_platform: str,
    host_platform: str | Sequence[str],
    *,
    hosts: int = 2,
    lossless: Lossless | bool = False,
    mtu: int = 9000,
) -> Fabric:
    """Side A alone, so that every disruption is an outage."""
    return dual_sided(lab, switch_platform, host_platform, hosts=hosts, lossless=lossless, mtu=mtu, sides=1)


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
