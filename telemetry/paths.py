"""The path between two ends of a stored network."""

from dataclasses import dataclass

import networkx
from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, QuerySet

from drivers.registry import DRIVERS
from inventory import intent_parts, snapshots, states
from inventory.models import CurrentState, Device, Link, Network, Port
from lossless import snapshot
from lossless.tracing import Hop, trace
from lossless.values import PortRef


@dataclass(frozen=True, slots=True)
class Path:
    hops: tuple[Hop, ...]
    # In the order of the hops.
    ports: dict[PortRef, Port]
    # The names of its devices whose settings cannot be trusted.
    unreadable: list[str]


def _members(network: Network) -> QuerySet[Device]:
    joined = Port.objects.filter(device=OuterRef("pk"), networks=network)
    return Device.objects.filter(Exists(joined), fabric=network.fabric_id)


def ends_of(network: Network) -> QuerySet[Device]:
    """Its hosts and targets."""
    platforms = [platform for platform, driver in DRIVERS.items() if driver.role != "switch"]
    return _members(network).filter(platform__in=platforms)


def require_ends(network: Network, source: Device, destination: Device) -> None:
    for name, end in {"source": source, "destination": destination}.items():
        if not ends_of(network).filter(pk=end.pk).exists():
            raise ValidationError({name: f"{end} is not a host or target in the network {network}."})
    if source == destination:
        raise ValidationError({"destination": "A path needs two different ends."})


def between(network: Network, source: Device, destination: Device) -> Path:
    require_ends(network, source, destination)
    fabric = network.fabric
    # Usually the fewest cables are the way, and their devices are all that has to be loaded.
    known = _part_of_fabric(network, _nearest_way(network, source, destination))
    hops = _trace(known, network, source, destination) if known.states else ()
    if not hops or not all(hop.carried for hop in hops):
        known = snapshots.snapshot_of(fabric)
        hops = _trace(known, network, source, destination)
    names = dict.fromkeys(hop.ref.device for hop in hops)
    rows = Port.objects.filter(
        device__in=fabric.devices.filter(name__in=names), name__in=[hop.ref.port for hop in hops]
    )
    by_ref = {(port.device.name, port.name): port for port in rows.select_related("device__fabric")}
    ports = {hop.ref: by_ref[hop.ref] for hop in hops if hop.ref in by_ref}
    return Path(hops, ports, [name for name in names if name in known.unreadable])


def _trace(
    known: snapshot.Snapshot, network: Network, source: Device, destination: Device
) -> tuple[Hop, ...]:
    try:
        return trace(known, network.name, source.name, destination.name)
    except ValueError as error:
        raise ValidationError({"destination": str(error)}) from None


def _nearest_way(network: Network, source: Device, destination: Device) -> list[int]:
    """Device ids along the fewest cables through the network's switches, if there is such a way."""
    platforms = [platform for platform, driver in DRIVERS.items() if driver.role == "switch"]
    switches = _members(network).filter(platform__in=platforms).values_list("pk", flat=True)
    usable = {source.pk, destination.pk, *switches}
    graph: networkx.Graph[int] = networkx.Graph()
    graph.add_nodes_from(usable)
    cables = Link.objects.filter(fabric=network.fabric_id).values_list("a__device", "b__device")
    graph.add_edges_from(cables.filter(a__device__in=usable, b__device__in=usable))
    try:
        way: list[int] = networkx.bidirectional_shortest_path(graph, source.pk, destination.pk)
    except networkx.NetworkXNoPath:
        return []
    return way


def _part_of_fabric(network: Network, device_ids: list[int]) -> snapshot.Snapshot:
    devices = list(network.fabric.devices.filter(pk__in=device_ids).prefetch_related("endpoints"))
    cables = Link.objects.filter(a__device__in=device_ids, b__device__in=device_ids)
    ends = cables.values_list("a__device__name", "a__name", "b__device__name", "b__name")
    return snapshot.Snapshot(
        intent=intent_parts.of_devices(network.fabric, devices),
        states=states.by_device_name(CurrentState.objects.filter(device__in=device_ids)),
        links=tuple(snapshot.Link(a=PortRef(*row[:2]), b=PortRef(*row[2:])) for row in ends),
        unreadable={device.name: why for device in devices if (why := snapshots.distrust(device))},
    )
