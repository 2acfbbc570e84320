"""What a port does to frames, in terms that no vendor owns."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

SAME_PRIORITY: Mapping[int, int] = {priority: priority for priority in range(8)}


class PortId(NamedTuple):
    device: str
    port: str


class Address(NamedTuple):
    """A storage address with its prefix length, and its VLAN if it is tagged."""

    cidr: str
    vlan: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PortView:
    """The settings in force on one physical port, with LAG, device-wide and DCBX values resolved."""

    enabled: bool = True
    speed_mbps: int = 25_000
    # The largest IP packet, and a further limit on the PFC priorities where the platform has one.
    mtu: int = 1500
    lossless_mtu: int | None = None

    # Switches: the VLANs that are both allowed and defined.
    tagged_vlans: Container[int] = frozenset()
    untagged_vlan: int | None = None

    # Marking on arrival to priority. DSCP is tried first. Leave a map empty if it is not trusted.
    dscp_map: Mapping[int, int] = field(default_factory=dict)
    pcp_map: Mapping[int, int] = field(default_factory=dict)

    pfc: frozenset[int] = frozenset()
    global_pause: bool = False
    # Priorities that a switch marks, or on which a NIC answers marks with CNPs.
    ecn: frozenset[int] = frozenset()
    watchdog: bool = False
    # Room for what arrives after it has sent a pause. None where the switch sizes that itself.
    headroom_bytes: int | None = None
    # It starts to forward a frame before its checksum has arrived, so it passes damaged ones on.
    cut_through: bool = False

    # Hosts and targets: their storage addresses, and how they queue and mark storage traffic.
    addresses: tuple[Address, ...] = ()
    storage_priority: int = 0
    storage_dscp: int = 0
    # It takes no part in the lab's load, as between the nodes of an array that mirrors no volume.
    idle: bool = False

    def classify(self, *, pcp: int | None, dscp: int) -> int:
        """The priority that an arriving frame lands in. An untagged one has no `pcp`."""
        if dscp in self.dscp_map:
            return self.dscp_map[dscp]
        return 0 if pcp is None else self.pcp_map.get(pcp, 0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Dcbx:
    """What a port advertises, and so what a willing peer runs."""

    pfc: frozenset[int] = frozenset()
    ets_percent: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Neighbour:
    """The far end of a live cable, as LLDP tells it."""

    system_name: str
    system_description: str
    role: str
    chassis_mac: str
    port: str
    port_mac: str
    management_address: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Lossless:
    """A lossless design, for building scenarios. PFC is on `priority` alone, and hosts are not willing."""

    priority: int = 3
    share_percent: int = 50
    marking: Literal["pcp", "dscp"] = "pcp"
    # These two matter only when the marking is DSCP.
    dscp: int = 26
    cnp_dscp: int = 48
    cluster_priority: int | None = None
    cluster_percent: int = 2
    # Minimum and maximum in KB (1,024 bytes) and the probability in percent. A NIC just turns ECN on.
    ecn: tuple[int, int, int] | None = None
    watchdog: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class StoragePort:
    """A working storage port. A switch ignores `address` and takes its own jumbo size for a jumbo `mtu`."""

    vlan: int
    tagged: bool = True
    mtu: int = 9000
    address: str | None = None
    # None leaves the port's QoS as it is.
    lossless: Lossless | None = None
