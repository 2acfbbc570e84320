"""A fabric's attachments, with each expected path and whether it is live."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from inventory import intent_parts, intents, snapshots
from inventory.models import Fabric, Port
from lossless.arrivals import arriving
from lossless.goals import WantedAttachment, WantedLogin, wanted_attachments
from lossless.intent import Attachment
from lossless.storage import PROTOCOL_LABELS
from lossless.topology import Topology
from lossless.values import PortRef
from telemetry import units
from telemetry.snapshots import activity_of, fresh_polls

Status = Literal["live", "down", "missing", "unknown"]


@dataclass(frozen=True)
class PathStatus:
    login: WantedLogin
    status: Status
    survives_reboot: bool | None
    # The storage priority, and the least that arrives on it from the target at the port that faces it.
    priority: int
    switch_port: PortRef | None
    switch_port_id: int | None
    priority_bytes_per_second: float | None

    @property
    def priority_rate(self) -> str:
        return units.bit_rate(self.priority_bytes_per_second)


@dataclass(frozen=True)
class ControllerStatus:
    name: str
    paths: list[PathStatus]

    @property
    def expected(self) -> int:
        return len(self.paths)

    @property
    def live(self) -> int | None:
        statuses = [path.status for path in self.paths]
        return None if "unknown" in statuses else statuses.count("live")


@dataclass(frozen=True)
class AttachmentStatus:
    attachment: Attachment
    initiator: str | None
    controllers: list[ControllerStatus]
    # Why the paths are unknown, if they are.
    unknown: str

    @property
    def protocol_label(self) -> str:
        return PROTOCOL_LABELS[self.attachment.protocol]


def listed(fabric: Fabric) -> tuple[Attachment, ...]:
    """Those whose two ends have been read."""
    return intent_parts.attachments(fabric, fabric.devices.filter(current__isnull=False))


def statuses(fabric: Fabric, attachments: Sequence[Attachment]) -> Iterator[AttachmentStatus]:
    """Loads only their ends, and the switches that their targets are cabled to."""
    if not attachments:
        return
    targets = {each.target for each in attachments}
    facing = snapshots.devices_joined_by(Port.objects.filter(device__fabric=fabric, device__name__in=targets))
    counted = fabric.devices.filter(name__in=facing)
    snapshot = snapshots.part_of(fabric, name__in={*targets, *facing, *(each.host for each in attachments)})
    activity = activity_of(fresh_polls(fabric, device__in=counted).values())
    links = snapshots.cables_on(Port.objects.filter(device__in=counted))
    topology = Topology(snapshot.replace(links=links, activity=activity))
    ids = intents.port_ids(fabric, device__in=counted)
    intent = snapshot.intent.replace(attachments=attachments)
    priorities = {each.name: intent.profile_of(each).storage_priority for each in intent.networks}
    for wanted in wanted_attachments(intent, snapshot.states):
        attachment, unknown = wanted.attachment, _why_unknown(wanted, topology)
        storage = snapshot.states[attachment.host].storage
        held = {(each.protocol, each.address): each for each in (storage and storage.logins) or ()}
        by_controller = defaultdict(list)
        for login in wanted.logins:
            own = None if unknown else held.get((login.protocol, login.address))
            status: Status = (
                "unknown" if unknown else "missing" if not own else "live" if own.live else "down"
            )
            far, priority = (
                topology.far_end.get(PortRef(login.target, login.target_port)),
                priorities[login.network],
            )
            bounds = arriving(topology, topology.snapshot.activity, far, priority) if far else None
            rate = bounds.least if bounds else None
            lasting = own.survives_reboot if own else None
            by_controller[login.controller or login.target].append(
                PathStatus(login, status, lasting, priority, far, ids.get(far) if far else None, rate)
            )
        controllers = [ControllerStatus(name, paths) for name, paths in sorted(by_controller.items())]
        yield AttachmentStatus(attachment, wanted.initiator, controllers, unknown)


def _why_unknown(wanted: WantedAttachment, topology: Topology) -> str:
    host, protocol = wanted.attachment.host, wanted.attachment.protocol
    if host not in topology.states:
        return f"{host} could not be read. {topology.snapshot.unreadable[host]}"
    storage = topology.states[host].storage
    if storage is None or storage.logins is None or protocol in storage.unlisted:
        return f"The {PROTOCOL_LABELS[protocol]} logins of {host} cannot be read."
    return ""
