"""Actions on a fabric's cable plan. A port has at most one planned cable."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet

from core import audit, edits
from core.access import Actor, Right
from inventory import fabrics
from inventory.models import Fabric, Link, PlannedCable, Port

Row = TypeVar("Row", Link, PlannedCable)

_LABEL = PlannedCable._meta.get_field("label")
_WITHOUT_A_SOCKET = ("lag", "vnic")


class Cable(NamedTuple):
    """The ports come with their devices. A label of None leaves the stored one alone."""

    a: Port
    b: Port
    label: str | None = None


class Problem(NamedTuple):
    position: int
    field: str
    message: str


class Tally(NamedTuple):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0


def problems(fabric_id: int, cables: Sequence[Cable]) -> list[Problem]:
    """Why these cannot all be planned. The ports need not be saved yet, and nothing is queried."""
    found = []
    far_ends: dict[tuple[str, str], Port] = {}
    for position, (a, b, label) in enumerate(cables):
        for field, port, far in (("a", a, b), ("b", b, a)):
            other = far_ends.setdefault(_place(port), far)
            if port.device.fabric_id != fabric_id:
                found.append(Problem(position, field, "Choose a port in the same fabric."))
            elif port.kind in _WITHOUT_A_SOCKET:
                found.append(Problem(position, field, "A cable joins two physical ports."))
            elif _place(other) != _place(far):
                found.append(Problem(position, field, f"{port} is also given a cable to {other}."))
        if a.device.name == b.device.name:
            found.append(Problem(position, "b", "Choose a port of another device."))
        try:
            _LABEL.run_validators(label)
        except ValidationError as error:
            found.append(Problem(position, "label", error.messages[0]))
    return found


def _place(port: Port) -> tuple[str, str]:
    return port.device.name, port.name


def plan(actor: Actor, fabric: Fabric, cables: Sequence[Cable], *, exclusive: bool = False) -> Tally:
    """Plan all of these or none. Each replaces whatever was planned on its ports.

    With `exclusive` they are the whole plan. Errors are keyed by position and field, as in `3.b`.
    """
    actor.require(Right.OPERATE, fabric.pk)
    if found := problems(fabric.pk, cables):
        raise ValidationError({f"{each.position}.{each.field}": each.message for each in found})
    wanted = {
        (min(a.pk, b.pk), max(a.pk, b.pk)): Cable(a, b, label) if a.pk < b.pk else Cable(b, a, label)
        for a, b, label in cables
    }
    used = {pk for pair in wanted for pk in pair}
    with audit.action():
        stored = {(row.a_id, row.b_id): row for row in with_ends(fabric.planned_cables.all())}
        displaced = [
            row for pair, row in stored.items() if pair not in wanted and (exclusive or used & {*pair})
        ]
        new = [
            PlannedCable(fabric=fabric, a=a, b=b, label=label or "")
            for pair, (a, b, label) in wanted.items()
            if pair not in stored
        ]
        relabelled = [
            (stored[pair], label)
            for pair, (_, _, label) in wanted.items()
            if pair in stored and label not in (None, stored[pair].label)
        ]
        if displaced or new or relabelled:
            fabrics.require_idle(fabric.pk)
            _remove(actor, displaced)
            _add_and_relabel(actor, new, relabelled)
            assume_unseen(fabric)
            fabrics.reevaluate(fabric.pk)
    return Tally(len(new), len(relabelled), len(wanted) - len(new) - len(relabelled), len(displaced))


def plan_one(actor: Actor, cable: Cable) -> PlannedCable:
    """Errors are keyed by field alone."""
    fabric = cable.a.device.fabric
    actor.require(Right.OPERATE, fabric.pk)
    if found := problems(fabric.pk, [cable]):
        raise ValidationError({each.field: each.message for each in found})
    with audit.action():
        plan(actor, fabric, [cable])
        return PlannedCable.objects.get(at_ports([cable.a.pk]))


def _add_and_relabel(
    actor: Actor, new: list[PlannedCable], relabelled: Sequence[tuple[PlannedCable, str | None]]
) -> None:
    created = PlannedCable.objects.bulk_create(new)
    audit.record_many(actor, (audit.Event("plannedcable.created", row, after=_shown(row)) for row in created))
    edits.save_many(actor, (edits.stage(row, {"label": label}) for row, label in relabelled))


def unplan(actor: Actor, cable: PlannedCable) -> None:
    actor.require(Right.OPERATE, cable.fabric_id)
    with audit.action():
        fabrics.require_idle(cable.fabric_id)
        _remove(actor, [cable])
        fabrics.reevaluate(cable.fabric_id)


def unplanned(links: QuerySet[Link]) -> QuerySet[Link]:
    """The cables that have no plan on either port."""
    # With outer joins PostgreSQL expects next to no rows, and picks a plan that is quadratic.
    plans = (PlannedCable.objects.filter(**{side: OuterRef(end)}) for end in "ab" for side in "ab")
    return links.filter(*(~Exists(plan) for plan in plans))


def accept(actor: Actor, fabric: Fabric, links: QuerySet[Link]) -> Tally:
    """Make some cables that are there the plan for their ports."""
    with audit.action():
        return plan(actor, fabric, [Cable(link.a, link.b) for link in with_ends(links)])


def accept_instead(actor: Actor, cable: PlannedCable) -> Tally:
    """Replace a planned cable with whatever is on its ports."""
    return accept(actor, cable.fabric, Link.objects.filter(at_ports([cable.a_id, cable.b_id])))


def at_ports(port_ids: Iterable[int]) -> Q:
    ids = list(port_ids)
    return Q(a__in=ids) | Q(b__in=ids)


def assume_unseen(fabric: Fabric) -> None:
    """Take a planned cable to be there unless another is known on either of its ports."""
    free = {f"{end}__link_as_{side}": None for end in "ab" for side in "ab"}
    pairs = fabric.planned_cables.filter(**free).values_list("a", "b")
    Link.objects.bulk_create(Link(fabric=fabric, a_id=a, b_id=b) for a, b in pairs)


def with_ends(cables: QuerySet[Row]) -> QuerySet[Row]:
    return cables.select_related("a__device", "b__device").defer("a__document", "b__document")


def _remove(actor: Actor, rows: Sequence[PlannedCable]) -> None:
    audit.record_many(actor, (audit.Event("plannedcable.deleted", row, _shown(row)) for row in rows))
    # In slices, since a query can hold only so many values.
    for start in range(0, len(rows), 10_000):
        doomed = PlannedCable.objects.filter(pk__in=[row.pk for row in rows[start : start + 10_000]])
        assumed = Exists(doomed.filter(a=OuterRef("a"), b=OuterRef("b")))
        Link.objects.filter(assumed, fabric_id=rows[0].fabric_id, observed=False).delete()
        doomed.delete()


def _shown(row: PlannedCable) -> dict[str, str]:
    return {"a": str(row.a), "b": str(row.b), "label": row.label}
