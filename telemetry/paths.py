"""The path between two ends of a stored network."""

from collections.abc import Iterator
from dataclasses import dataclass

import networkx
from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, QuerySet

from inventory import snapshots
from inventory.models import Device, Network, Port
from inventory.models.devices import platforms_of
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


def _members(network: Network, *roles: str) -> QuerySet[Device]:
    joined = Exists(Port.objects.filter(device=OuterRef("pk"), networks=network))
    return Device.objects.filter(joined, fabric=network.fabric_id, platform__in=platforms_of(*roles))


def ends_of(network: Network) -> QuerySet[Device]:
    """Its hosts and targets."""
    return _members(network, "host", "target")


def require_ends(network: Network, source: Device, destination: Device) -> None:
    for name, end in {"source": source, "destination": destination}.items():
        if not ends_of(network).filter(pk=end.pk).exists():
            raise ValidationError({name: f"{end} is not a host or target in the network {network}."})
    if source == destination:
        raise ValidationError({"destination": "A path needs two different ends."})


def between(network: Network, source: Device, destination: Device) -> Path:
    require_ends(network, source, destination)
    fabric = network.fabric
    for known in _ever_more_of_fabric(network, source, destination):
        hops = _trace(known, network, source, destination)
        if hops and all(hop.carried for hop in hops):
            break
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


def _ever_more_of_fabric(
    network: Network, source: Device, destination: Device
) -> Iterator[snapshot.Snapshot]:
    """Usually a way with the fewest cables works, and its devices are all that has to be loaded."""
    graph = _cabling(network, source, destination)
    if networkx.has_path(graph, source.pk, destination.pk):
        way = networkx.bidirectional_shortest_path(graph, source.pk, destination.pk)
        yield snapshots.part_of(network.fabric, pk__in=way)
        near, far = (networkx.single_source_shortest_path_length(graph, end) for end in (way[0], way[-1]))
        on_any_as_short = [device for device in near if near[device] + far[device] < len(way)]
        if len(on_any_as_short) > len(way):
            yield snapshots.part_of(network.fabric, pk__in=on_any_as_short)
    yield snapshots.snapshot_of(network.fabric)


def _cabling(network: Network, source: Device, destination: Device) -> "networkx.Graph[int]":
    """By device id, outwards from both ends over the network's switches, until it holds every shortest way."""
    graph: networkx.Graph[int] = networkx.Graph()
    graph.add_nodes_from(ring := {source.pk, destination.pk})
    while ring and not networkx.has_path(graph, source.pk, destination.pk):
        ports = Port.objects.filter(device__in=ring).order_by()
        rows = ports.values_list("device", "link_as_a__b__device", "link_as_b__a__device")
        cables = sorted({(near, far) for near, *fars in rows for far in fars if far})
        beyond = _members(network, "switch").filter(pk__in={far for _, far in cables if far not in graph})
        graph.add_nodes_from(ring := set(beyond.values_list("pk", flat=True)))
        graph.add_edges_from((near, far) for near, far in cables if far in graph)
    return graph
