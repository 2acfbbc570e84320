"""What people do with diagnostics: ask for one, fetch its output, and choose the baseline."""

from datetime import timedelta
from ipaddress import ip_interface

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.utils import timezone

from core import audit, jobs
from core.access import Actor, Right
from core.downloads import PLAIN_TEXT, download
from core.errors import Conflict
from drivers.registry import DRIVERS
from inventory.models import Device, Fabric, Network
from inventory.snapshots import snapshot_of
from lossless.snapshot import Snapshot
from lossless.subnets import SubnetIndex
from lossless.values import PortRef
from telemetry import paths
from telemetry.models import Diagnostic

JOB = "diagnostic"
SHORTEST_SECONDS, USUAL_SECONDS, LONGEST_SECONDS = 2, 5, 30
# Whoever asked has stopped watching by then, so a test that has not begun never does.
LONGEST_WAIT = timedelta(minutes=5)
KEPT_IN_A_FABRIC = 200


def able_platforms() -> list[str]:
    return [platform for platform, driver in DRIVERS.items() if driver.diagnostics]


def start(
    actor: Actor,
    *,
    kind: str,
    source: Device,
    destination: Device | None = None,
    network: Network | None = None,
    seconds: int = USUAL_SECONDS,
    accept_load: bool = False,
) -> Diagnostic:
    actor.require(Right.OPERATE, source.fabric_id)
    test = Diagnostic(
        fabric=source.fabric, kind=kind, source=source, seconds=seconds, requested_by=actor.name
    )
    if kind != Diagnostic.Kind.BUNDLE:
        test.destination, test.network = destination, network
    _require_able(source, "source")
    if kind != Diagnostic.Kind.BUNDLE:
        addresses_for(test, snapshot_of(source.fabric))
    if kind == Diagnostic.Kind.BANDWIDTH and not accept_load:
        raise ValidationError({"accept_load": "A bandwidth test fills the link. Accept that to run it."})
    with audit.action():
        require_quiet(test)
        test.save()
        asked = {"kind": kind, "destination": str(test.destination or ""), "network": str(test.network or "")}
        audit.record(actor, "device.diagnostic_requested", source, after=asked, detail=str(test))
        jobs.enqueue(JOB, fabric_id=test.fabric_id, subject_id=test.pk, actor=actor)
        spare = Diagnostic.objects.filter(fabric=test.fabric, is_baseline=False)
        spare.filter(pk__in=list(spare.values_list("pk", flat=True)[KEPT_IN_A_FABRIC:])).delete()
    return test


def make_baseline(actor: Actor, test: Diagnostic) -> None:
    """Later runs of the same test are compared with this one."""
    actor.require(Right.OPERATE, test.fabric_id)
    if not test.can_be_baseline:
        raise Conflict("Only a bandwidth or latency test that succeeded can be a baseline.")
    with audit.action():
        test.same_test().update(is_baseline=False)
        test.is_baseline = True
        test.save(update_fields=["is_baseline"])
        audit.record(actor, "device.baseline_chosen", test.source, after=test.figures, detail=str(test))


def output(actor: Actor, test: Diagnostic) -> HttpResponse:
    """A host's own output says more about it than a viewer sees."""
    actor.require(Right.OPERATE, test.fabric_id)
    audit.record(actor, "device.diagnostic_downloaded", test.source, detail=str(test))
    name = f"{test.source} {test.kind} {test.pk}"
    return download(f"{test.transcript}\n", PLAIN_TEXT, name, "txt")


def require_quiet(test: Diagnostic) -> None:
    """Two RDMA tests would measure each other, and one's load would look like a change's harm."""
    if not test.measures_rdma:
        return
    if Fabric.objects.get(pk=test.fabric_id).active_change:
        raise Conflict("A change is running in this fabric. Test when it has finished.")
    others = Diagnostic.objects.filter(
        fabric=test.fabric_id,
        kind__in=[Diagnostic.Kind.BANDWIDTH, Diagnostic.Kind.LATENCY],
        finished_at=None,
        created_at__gt=timezone.now() - 2 * LONGEST_WAIT,
    )
    if other := others.exclude(pk=test.pk).first():
        raise Conflict(f"Another RDMA test has not finished: {other}.")


def addresses_for(test: Diagnostic, snapshot: Snapshot) -> list[tuple[str, str]]:
    """The port and address of the source, then of the destination. Never any that a user typed."""
    network, destination = test.network, test.destination
    if network is None or destination is None:
        raise ValidationError({"destination" if network else "network": "This test needs one."})
    paths.require_ends(network, test.source, destination)
    if test.measures_rdma:
        _require_able(destination, "destination")
        if destination.driver.diagnostics is not test.source.driver.diagnostics:
            raise ValidationError({"destination": f"{destination} has other test tools than {test.source}."})
        if network.profile.design.transport == "tcp":
            raise ValidationError({"kind": f"The network {network} does not use RDMA."})
    ends = {"source": test.source, "destination": destination}
    return [_address_of(snapshot, network, device, field) for field, device in ends.items()]


def _address_of(snapshot: Snapshot, network: Network, device: Device, field: str) -> tuple[str, str]:
    design = next(each for each in snapshot.intent.networks if each.name == network.name)
    members, subnets = {member.ref for member in design.members}, SubnetIndex(design.subnets)
    stated = any(subnet.cidr for subnet in design.subnets)
    tags = {subnet.tag for subnet in design.subnets} or {None}
    for port in snapshot.states[device.name].ports if device.name in snapshot.states else ():
        for address in port.addresses if PortRef(device.name, port.name) in members else ():
            if subnets.holding(address) if stated else address.vlan in tags:
                return port.name, str(ip_interface(address.cidr).ip)
    raise ValidationError({field: f"No address of {device} in the network {network} has been read."})


def _require_able(device: Device, field: str) -> None:
    if device.platform not in able_platforms():
        able = " and ".join(DRIVERS[platform].label for platform in able_platforms())
        raise ValidationError({field: f"{device} cannot run this test. {able} can."})
    if device.endpoint is None:
        raise ValidationError({field: f"{device} has no management address."})
