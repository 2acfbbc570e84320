"""An estate with all that gathers round one in use, so that every list has rows to show."""

import pickle
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from benchmarks import estate
from benchmarks.polling import history
from core import tokens
from core.access import PORTAL, Actor
from core.models import Grant, Job, User
from inventory import intents, search
from inventory.models import (
    Credential,
    CurrentState,
    Device,
    Fabric,
    Import,
    JumpHost,
    PlannedCable,
    Replacement,
    StateRecord,
)
from lossless import steps
from lossless.intent import Attachment
from provisioning import changes
from provisioning.models import Change, Status, Step, Target
from provisioning.preview import Preview, WavePreview
from telemetry import paths
from telemetry.models import Delivery, Destination, Diagnostic, Maintenance, Sample
from tests.portal import walk

# What `walk.requests_for` fills URLs in from.
Rows = dict[Any, Any]
FULL_PAGE = 100
CHARTS_STAY_FULL = timedelta(minutes=10)
# Its multiples fall evenly, however many there are.
_GOLDEN_RATIO = 0.6180339887


def keep(devices: int, seed: int) -> None:
    _rows_file().write_bytes(pickle.dumps(build(devices, seed=seed)))


def kept() -> Rows:
    """With what would have expired since it was filled renewed."""
    rows: Rows = pickle.loads(_rows_file().read_bytes())
    Maintenance.objects.update(until=timezone.now() + timedelta(days=1))
    return rows | {Fabric: Fabric.objects.get(pk=rows[Fabric].pk)}


def _rows_file() -> Path:
    return Path(settings.DATA_DIR, "rows.pickle")


@transaction.atomic
def build(devices: int, *, seed: int = 1, copies: int = FULL_PAGE) -> Rows:
    """`copies` is how many more there are of what does not come with devices, such as users and changes."""
    fabric = estate.build(devices, seed=seed)
    search.index(list(fabric.devices.values_list("pk", flat=True)))
    PlannedCable.objects.bulk_create(
        PlannedCable(fabric=fabric, a_id=a, b_id=b) for a, b in fabric.links.values_list("a", "b")
    )
    states = CurrentState.objects.filter(device__fabric=fabric).values_list("device", "device__name", "text")
    # Reads are spread, so a page of the newest has the same share of switches at every size.
    StateRecord.objects.bulk_create(
        StateRecord(fabric_id=fabric.pk, device_id=pk, device_name=name, at=_within_the_hour(pk), text=text)
        for pk, name, text in states
    )
    change = _change_of_every_device(fabric)
    rows = walk.furnish(fabric, "", "never-sent" * 3, ("leaf-a01", "leaf-b01"))
    Replacement.objects.update(confirmed_at=timezone.now() - timedelta(hours=1))
    Job.objects.update(status=Job.Status.SUCCEEDED, started_at=timezone.now(), finished_at=timezone.now())
    Delivery.objects.update(status=Delivery.Status.DELIVERED)
    _multiply(fabric, change, copies)
    return rows | {Fabric: fabric}


def _within_the_hour(device_id: int) -> datetime:
    return timezone.now() - timedelta(hours=device_id * _GOLDEN_RATIO % 1)


def _change_of_every_device(fabric: Fabric) -> Change:
    """Planned, with one step for each. No driver could plan it, since these states were never read."""
    change = changes.propose(PORTAL, fabric, reason="Jumbo frames")
    targets = Target.objects.bulk_create(
        Target(change=change, device_id=pk, name=name, before_text=text, latest_text=text)
        for pk, name, text in CurrentState.objects.values_list("device", "device__name", "text")
    )
    edits = (steps.Edit(enter=(f"port {n}",), do=("mtu 9216",), undo=("mtu 1500",)) for n in range(8))
    document = steps.Step(title="Set the MTU", edits=tuple(edits)).model_dump(mode="json")
    Step.objects.bulk_create(
        Step(change=change, target=target, number=number, wave=1, stage=1, document=document)
        for number, target in enumerate(targets, 1)
    )
    preview = Preview(waves=(WavePreview(title="Every device", kind="node"),))
    change.status, change.preview_document = Status.PLANNED, preview.model_dump(mode="json")
    change.save()
    return change


def _multiply(fabric: Fabric, change: Change, copies: int) -> None:
    for number in range(copies):
        user = User.objects.create(username=f"user{number}")
        Grant.objects.create(user=user, role="operator", fabric_id=fabric.pk)
        tokens.create(Actor(user), name="Script")
    _copy(Change.objects.get(pk=change.pk), copies, status=Status.CANCELLED)
    for model in (Job, Delivery, Diagnostic):
        _copy(model.objects.first(), copies)
    for model in (Destination, Credential, JumpHost, Import):
        _copy(model.objects.first(), copies, named=True)


def _copy(row: Any, count: int, *, named: bool = False, **values: Any) -> None:
    vars(row).update(values)
    for number in range(count):
        row.pk, row._state.adding = None, True
        if named:
            row.name = f"Other {number}"
        row.save()


def ends_of_path(fabric: Fabric) -> tuple[Device, Device]:
    hosts = fabric.devices.filter(name__startswith="host")
    return hosts[0], hosts.reverse()[0]


def attach_every_host(fabric: Fabric) -> None:
    """To the last one, which becomes a target."""
    target = ends_of_path(fabric)[1]
    fabric.devices.filter(pk=target.pk).update(platform="nvmet")
    state = target.current.state.replace(platform="nvmet", role="target")
    CurrentState.objects.filter(device=target).update(text=state.model_dump_json())
    hosts = fabric.devices.filter(name__startswith="host").exclude(pk=target.pk)
    attachments = (
        Attachment(host=name, target=target.name, protocol="nvme_rdma", networks=("A", "B"))
        for name in hosts.values_list("name", flat=True)
    )
    intents.revise(PORTAL, fabric, intents.current(fabric).having(attachments=attachments))


def fill_charts(fabric: Fabric) -> None:
    """All the counter history that is kept, up to now, for each device on the path that is charted."""
    path = paths.between(fabric.networks.all()[0], *ends_of_path(fabric))
    for device_id in {port.device_id for port in path.ports.values()}:
        samples = Sample.objects.filter(device=device_id)
        newest = samples.filter(period=0).latest("at")
        if samples.count() == 1 or newest.at < timezone.now() - CHARTS_STAY_FULL:
            with transaction.atomic():
                samples.exclude(pk=newest.pk).delete()
                history.fill_retention(device_id, estate.INTERVAL)
