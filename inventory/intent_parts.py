"""The part of a fabric's intent that concerns a few devices, without loading the rest each time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property, lru_cache

from django.db.models import QuerySet

from inventory.models import Device, Fabric, Revision
from lossless.intent import Attachment, Intent


class _Indexed:
    def __init__(self, intent: Intent) -> None:
        self.intent = intent

    @cached_property
    def places(self) -> list[dict[str, list[int]]]:
        """For each network, where among its members each device's are."""
        found: list[dict[str, list[int]]] = []
        for network in self.intent.networks:
            found.append(defaultdict(list))
            for place, member in enumerate(network.members):
                found[-1][member.device].append(place)
        return found


def of_devices(fabric: Fabric, devices: Iterable[Device]) -> Intent:
    newest, names = _newest(fabric), {str(each.pk): each.name for each in devices}
    whole, networks = newest.intent, []
    for network, places in zip(whole.networks, newest.places, strict=True):
        theirs = sorted(place for device in names for place in places.get(device, ()))
        networks.append(network.replace(members=tuple(network.members[place] for place in theirs)))
    return whole.replace(networks=tuple(networks)).with_devices(names)


def outline(fabric: Fabric, names: Mapping[int, str]) -> Intent:
    """Which networks and clusters some devices are in. One port stands for each device in a network."""
    whole = _newest(fabric).intent
    networks = (
        each.replace(members=tuple({member.device: member for member in each.members}.values()))
        for each in whole.networks
    )
    return whole.replace(networks=tuple(networks)).with_devices({str(pk): name for pk, name in names.items()})


def attachments(fabric: Fabric, devices: QuerySet[Device]) -> tuple[Attachment, ...]:
    """Those between any two of these devices."""
    alone = Intent().replace(attachments=_newest(fabric).intent.attachments)
    names = devices.values_list("pk", "name") if alone.attachments else ()
    return alone.with_devices({str(pk): name for pk, name in names}).attachments


def _newest(fabric: Fabric) -> _Indexed:
    """Devices are named by their ids."""
    newest = fabric.revisions.values_list("pk", "created_at").first()
    return parsed(*newest) if newest else _Indexed(Intent())


@lru_cache(maxsize=16)
def parsed(revision_id: int, created_at: datetime) -> _Indexed:
    """A revision never changes. Its time tells it from one that has the same id after a restore."""
    return _Indexed(Intent.model_validate(Revision.objects.get(pk=revision_id).document))
