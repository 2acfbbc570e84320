"""Where a replacement stands, worked out afresh from what was last read."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from inventory import cable_plan, intent_parts, snapshots
from inventory.models import Device, Link, Port, Replacement
from inventory.models.devices import platforms_of
from lossless import replacing
from lossless.findings import Outcome
from lossless.replacing import OldCable, Verdict
from lossless.snapshot import Snapshot
from lossless.topology import Topology
from lossless.values import PortRef
from lossless.wording import in_order


@dataclass(frozen=True)
class Progress:
    verdicts: list[Verdict]
    # The hosts that lack a login which they should have.
    disconnected: list[str]

    @property
    def outstanding(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.outcome in (Outcome.FAIL, Outcome.NOT_CHECKED)]


class SetAlike(NamedTuple):
    ports: list[str]
    settings: dict[str, str]


@dataclass(frozen=True)
class Record:
    """The old device as it was last read."""

    cables: list[OldCable]
    settings: list[SetAlike]
    not_restored: list[str]


def recorded_cables(device: Device, links: QuerySet[Link]) -> list[dict[str, Any]]:
    """Each end has its id, which survives a rename, and its names, which survive its removal."""
    ends = [
        (link.a, link.b, link.observed) if link.a.device_id == device.pk else (link.b, link.a, link.observed)
        for link in cable_plan.with_ends(links)
    ]
    return [
        {"ends": [[port.pk, port.device.name, port.name] for port in (near, far)], "observed": observed}
        for near, far, observed in sorted(ends, key=lambda each: each[0].position)
    ]


def old_cables(replacement: Replacement) -> list[OldCable]:
    ids = [pk for cable in replacement.old_cables for pk, *_ in cable["ends"]]
    rows = Port.objects.filter(pk__in=ids).values_list("pk", "device__name", "name")
    now = {pk: PortRef(device, port) for pk, device, port in rows}
    return [
        OldCable(near, far, cable["observed"])
        for cable in replacement.old_cables
        for near, far in [[now.get(pk) or PortRef(*names) for pk, *names in cable["ends"]]]
    ]


def record_of(replacement: Replacement) -> Record:
    device, old = replacement.device, replacement.old_state
    intent = intent_parts.of_devices(device.fabric, [device])
    alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for port, settings in replacing.storage_settings(intent, device.name, old).items():
        alike.setdefault(tuple(settings.items()), []).append(port)
    return Record(
        old_cables(replacement),
        [SetAlike(in_order(ports), dict(settings)) for settings, ports in alike.items()],
        replacing.not_restored(intent, device.name, old),
    )


def answers(replacement: Replacement) -> bool:
    """Whether the device has been read, or its configuration uploaded, since the replacement began."""
    device = replacement.device
    return not device.error and device.read_at is not None and device.read_at > replacement.started_at


def concerned(device: Device, cables: list[OldCable]) -> set[str]:
    fabric = device.fabric
    attachments = intent_parts.attachments(fabric, fabric.devices.all())
    intent = intent_parts.of_devices(fabric, [device]).replace(attachments=attachments)
    return replacing.concerned(intent, device.name, cables)


def _surroundings(device: Device, cables: list[OldCable], near: set[str]) -> Snapshot:
    """The devices concerned, and wherever the cables that the checks follow lead now."""
    fabric = device.fabric
    devices = list(fabric.devices.filter(name__in=near))
    ends = [device, *(each for each in devices if each.role != "switch")]
    followed = Q(device__in=ends) | Q(name__in={cable.far.port for cable in cables})
    names = near | snapshots.devices_joined_by(Port.objects.filter(followed, device__in=devices))
    if any(each.role == "target" for each in ends):
        # Any host's login may be the only sign that a target's port works.
        names.update(fabric.devices.filter(platform__in=platforms_of("host")).values_list("name", flat=True))
    return snapshots.part_of(fabric, name__in=names)


def of(replacement: Replacement) -> Progress:
    device, since = replacement.device, replacement.confirmed_at
    cables = old_cables(replacement)
    near = concerned(device, cables)
    snapshot = _surroundings(device, cables, near)
    if since is None:
        behind = {device.name: "The spare has not been confirmed yet."}
    else:
        direct = device.fabric.devices.filter(name__in=near, read_at__lt=since).exclude(endpoints=None)
        behind = {each.name: "It has not been read since the spare was confirmed." for each in direct}
    topology = Topology(snapshot.replace(unreadable=snapshot.unreadable | behind))
    return Progress(
        replacing.verdicts(topology, device.name, cables),
        sorted({each.attachment.host for each, lost in replacing.lost_logins(topology, device.name) if lost}),
    )
