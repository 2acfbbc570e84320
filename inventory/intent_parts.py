"""The part of a fabric's intent that concerns a few devices, without loading the rest each time."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from inventory.models import Device, Fabric, Revision
from lossless.intent import Intent


def of_devices(fabric: Fabric, devices: Iterable[Device]) -> Intent:
    newest = fabric.revisions.values_list("pk", "created_at").first()
    return parsed(*newest).with_devices({str(each.pk): each.name for each in devices}) if newest else Intent()


@lru_cache(maxsize=16)
def parsed(revision_id: int, created_at: datetime) -> Intent:
    """A revision never changes. Its time tells it from one that has the same id after a restore."""
    return Intent.model_validate(Revision.objects.get(pk=revision_id).document)
