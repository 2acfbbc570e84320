"""Whether the sides that a finding is not on could carry the hosts that it affects."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Q

from inventory.models import Device, Network
from lossless.findings import Severity
from telemetry.models import Finding

MOST_SIDES = 4


class OtherSide(NamedTuple):
    side: str
    network: Network
    # One of the affected hosts that has a port on it.
    host: Device
    # The affected hosts that have none.
    lacking: list[Device]
    faults: list[Finding]


def of(finding: Finding, own: Sequence[Network], hosts: Sequence[Device]) -> list[OtherSide]:
    """`own` are the networks that the finding is on. A fault that was accepted is still a fault."""
    if not own:
        return []
    others = finding.fabric.networks.exclude(side__in={network.side for network in own})
    members = set(others.filter(ports__device__in=hosts).values_list("side", "pk", "ports__device"))
    faults = finding.fabric.findings.unresolved().exclude(severity=Severity.INFO.value).worst_first()
    found = []
    for side in sorted({side for side, *_ in members})[:MOST_SIDES]:
        network_of = {host: network for each, network, host in members if each == side}
        networks = set(network_of.values())
        host = next(host for host in hosts if host.pk in network_of)
        on_it = Q(port__networks__in=networks) | Q(
            port_name="", device__in=Device.objects.filter(ports__networks__in=networks)
        )
        found.append(
            OtherSide(
                side,
                others.get(pk=network_of[host.pk]),
                host,
                [each for each in hosts if each.pk not in network_of],
                list(faults.filter(on_it).distinct()[:3]),
            )
        )
    return found
