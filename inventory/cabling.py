"""Cables: those that LLDP shows, and the planned ones where it shows none."""

from collections.abc import Iterable
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from core import audit, edits
from core.access import PORTAL, Actor, Right
from inventory import cable_plan, fabrics
from inventory.models import Fabric, Link, PlannedCable, Port
from inventory.states import states_of
from lossless.links import links_from_lldp
from lossless.state import State


def evidence(state: State) -> object:
    """The parts of a state that cables are worked out from."""
    return state.hostname, state.chassis_id, [(port.name, port.mac, port.neighbours) for port in state.ports]


def refresh(fabric: Fabric) -> None:
    """Store what LLDP shows now, replacing any cable that it contradicts."""
    ports = Port.objects.filter(device__fabric=fabric).values_list("device__name", "name", "pk")
    port_ids = {(device, name): pk for device, name, pk in ports}
    seen = {
        tuple(sorted((port_ids[link.a], port_ids[link.b]))) for link in links_from_lldp(states_of(fabric))
    }
    stored = {(a, b): observed for a, b, observed in fabric.links.values_list("a", "b", "observed")}
    for a, b in sorted(seen):
        if (a, b) not in stored:
            for replaced in _on_ports([a, b]):
                edits.delete(PORTAL, replaced, "a", "b")
            audit.record(PORTAL, "link.discovered", fabric.links.create(a_id=a, b_id=b, observed=True))
        elif not stored[a, b]:
            fabric.links.filter(a=a, b=b).update(observed=True)
    cable_plan.assume_unseen(fabric)


def _on_ports(port_ids: Iterable[int]) -> list[Link]:
    return list(Link.objects.filter(cable_plan.at_ports(port_ids)))


def far_ends(links: QuerySet[Link]) -> dict[int, Port]:
    """By port id, the port at the other end of its cable."""
    cables = cable_plan.with_ends(links)
    return {near.pk: far for link in cables for near, far in ((link.a, link.b), (link.b, link.a))}


def far_ends_of(ports: Iterable[Port]) -> dict[int, Port]:
    return far_ends(Link.objects.filter(cable_plan.at_ports(port.pk for port in ports)))


class End(NamedTuple):
    pk: int
    label: str


def named_far_ends(port_ids: Iterable[int]) -> dict[int, End]:
    """As `far_ends`, without the cost of loading two ports and two devices for each cable."""
    columns = (f"{end}{part}" for end in "ab" for part in ("", "__device__name", "__name"))
    found: dict[int, End] = {}
    for row in Link.objects.filter(cable_plan.at_ports(port_ids)).order_by().values_list(*columns):
        a, b = (End(pk, f"{device} {name}") for pk, device, name in (row[:3], row[3:]))
        found |= {a.pk: b, b.pk: a}
    return found


def create(actor: Actor, a: Port, b: Port) -> Link:
    """Enter a cable that LLDP does not show, which also plans it."""
    fabric = a.device.fabric
    actor.require(Right.OPERATE, fabric.pk)
    if b.device.fabric_id != fabric.pk or a.device_id == b.device_id:
        raise ValidationError({"b": "Choose a port of another device in the same fabric."})
    with audit.action():
        fabrics.require_idle(fabric.pk)
        for field, port in (("a", a), ("b", b)):
            if port.kind != "physical":
                raise ValidationError({field: "A cable joins two physical ports."})
            if taken := _on_ports([port.pk]):
                raise ValidationError({field: f"This port already has a cable: {taken[0]}."})
        a, b = sorted((a, b), key=lambda port: port.pk)
        link = edits.save(actor, Link(), {"fabric": fabric, "a": a, "b": b})
        cable_plan.plan(actor, fabric, [cable_plan.Cable(a, b)])
        return link


def delete(actor: Actor, link: Link) -> None:
    """It leaves the plan too. One that LLDP still shows comes straight back."""
    actor.require(Right.OPERATE, link.fabric_id)
    with audit.action():
        fabrics.require_idle(link.fabric_id)
        edits.delete(actor, link, "a", "b")
        for planned in PlannedCable.objects.filter(a=link.a_id, b=link.b_id):
            cable_plan.unplan(actor, planned)
        refresh(link.fabric)
        fabrics.reevaluate(link.fabric_id)


def with_facing_switch_ports(ports: Iterable[Port]) -> list[Port]:
    """The ports, and the switch ports that the hosts and targets among them are cabled to."""
    chosen = {port.pk: port for port in ports}
    wires = set()
    for port in chosen.values():
        if port.device.role != "switch":
            members = port.document["members"]
            wires |= (
                set(port.device.ports.filter(name__in=members).values_list("pk", flat=True))
                if members
                else {port.pk}
            )
    links = Link.objects.filter(Q(a__in=wires) | Q(b__in=wires)).select_related("a__device", "b__device")
    facing = [end for link in links for end in (link.a, link.b) if end.device.role == "switch"]
    lags = Port.objects.filter(device__in={port.device_id for port in facing}, kind="lag").select_related(
        "device"
    )
    lag_of = {(lag.device_id, member): lag for lag in lags for member in lag.document["members"]}
    for port in facing:
        outer = lag_of.get((port.device_id, port.name), port)
        chosen.setdefault(outer.pk, outer)
    return list(chosen.values())
