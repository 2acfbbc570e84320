"""Whether the sides that a finding is not on could carry the hosts that it affects."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from inventory.models import Network, Port
from lossless.findings import Severity
from telemetry.health import Health
from telemetry.models import Finding

MOST_SIDES = 4
VERDICTS = ("no_fault_found", "has_faults", "not_for_all", "unknown")


class OtherSide(NamedTuple):
    side: str
    network: Network
    # The id of an affected host that has a port on it.
    host_id: int
    # The names of those that have none.
    lacking: list[str]
    faults: list[Finding]
    health: Health

    @property
    def verdict(self) -> str:
        if self.lacking:
            return "not_for_all"
        if self.faults:
            return "has_faults"
        return "unknown" if self.health.stale else "no_fault_found"


class Reach(NamedTuple):
    """The networks that a finding is on, and the hosts whose paths matter, as ids and names."""

    networks: list[Network]
    affected: dict[int, str]
    hosts: dict[int, str]


def reach_of(finding: Finding) -> Reach:
    place = Q(ports=finding.port) if finding.port else Q(ports__device=finding.device)
    affected = dict(finding.fabric.devices.filter(name__in=finding.affected).values_list("pk", "name"))
    hosts = (
        affected if finding.device.role == "switch" else {finding.device_id: finding.device.name} | affected
    )
    return Reach(list(Network.objects.filter(place).distinct()), affected, hosts)


def of(finding: Finding, reach: Reach, health: Health) -> list[OtherSide]:
    """`health` is the fabric's. A fault that was accepted is still a fault."""
    own, _, hosts = reach
    if finding.resolved_at or not own:
        return []
    others = finding.fabric.networks.exclude(side__in={network.side for network in own})
    members = list(
        others.filter(ports__device__in=hosts)
        .order_by()
        .values_list("side", "pk", "ports__device")
        .distinct()
    )
    faults = finding.fabric.findings.unresolved().exclude(severity=Severity.INFO.value).worst_first()
    found = []
    for side in sorted({side for side, *_ in members})[:MOST_SIDES]:
        network_of = {host: network for each, network, host in members if each == side}
        networks = set(network_of.values())
        host = next(host for host in hosts if host in network_of)
        joined = Exists(Port.objects.filter(device=OuterRef("device"), networks__in=networks))
        on_it = Q(port__networks__in=networks) | Q(joined, port_name="")
        found.append(
            OtherSide(
                side,
                others.get(pk=network_of[host]),
                host,
                [name for pk, name in hosts.items() if pk not in network_of],
                list(faults.filter(on_it).distinct()[:3]),
                health,
            )
        )
    return found
