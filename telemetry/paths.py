"""The path between two ends of a stored network."""

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from drivers.registry import DRIVERS
from inventory.models import Device, Network
from lossless.snapshot import Snapshot
from lossless.tracing import Hop, trace


def ends_of(network: Network) -> QuerySet[Device]:
    """Its hosts and targets."""
    platforms = [platform for platform, driver in DRIVERS.items() if driver.role != "switch"]
    return Device.objects.filter(ports__networks=network, platform__in=platforms).distinct()


def require_ends(network: Network, source: Device, destination: Device) -> None:
    for name, end in {"source": source, "destination": destination}.items():
        if not ends_of(network).filter(pk=end.pk).exists():
            raise ValidationError({name: f"{end} is not a host or target in the network {network}."})
    if source == destination:
        raise ValidationError({"destination": "A path needs two different ends."})


def hops(snapshot: Snapshot, network: Network, source: Device, destination: Device) -> tuple[Hop, ...]:
    require_ends(network, source, destination)
    try:
        return trace(snapshot, network.name, source.name, destination.name)
    except ValueError as error:
        raise ValidationError({"destination": str(error)}) from None
