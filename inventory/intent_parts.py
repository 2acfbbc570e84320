"""The part of a fabric's intent that concerns a few devices, without loading the rest each time."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache

from django.db.models import QuerySet

from inventory.models import Device, Fabric, Revision
from lossless.intent import Attachment, Intent


def of_devices(fabric: Fabric, devices: Iterable[Device]) -> Intent:
    return _by_id(fabric).with_devices({str(each.pk): each.name for each in devices})


def outline(fabric: Fabric, names: Mapping[int, str]) -> Intent:
    """Which networks and clusters some devices are in. One port stands for each device in a network."""
    whole = _by_id(fabric)
    networks = (
        each.replace(members=tuple({member.device: member for member in each.members}.values()))
        for each in whole.networks
    )
    return whole.replace(networks=tuple(networks)).with_devices({str(pk): name for pk, name in names.items()})


def attachments(fabric: Fabric, devices: QuerySet[Device]) -> tuple[Attachment, ...]:
    """Those between any two of these devices."""
    alone = Intent().replace(attachments=_by_id(fabric).attachments)
    names = devices.values_list("pk", "name") if alone.attachments else ()
    return alone.with_devices({str(pk): name for pk, name in names}).attachments


def _by_id(fabric: Fabric) -> Intent:
    newest = fabric.revisions.values_list("pk", "created_at").first()
    return parsed(*newest) if newest else Intent()


@lru_cache(maxsize=16)
def parsed(revision_id: int, created_at: datetime) -> Intent:
    """A revision never changes. Its time tells it from one that has the same id after a restore."""
    return Intent.model_validate(Revision.objects.get(pk=revision_id).document)
