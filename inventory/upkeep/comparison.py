"""Each planned cable beside what LLDP shows on its ports."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from inventory import cable_plan, cabling
from inventory.models import Link, PlannedCable, Port
from lossless.cable_plan import misplacements
from lossless.values import PortRef

STATUSES = {"as_planned": "As planned", "differs": "Differs", "unconfirmed": "Not seen"}


def having(status: str) -> Q:
    """Subqueries, unlike joins, cost nothing when the rows are only counted."""
    same = Link.objects.filter(a=OuterRef("a"), b=OuterRef("b"))
    on_either = Q(*((end, OuterRef(own)) for end in "ab" for own in "ab"), _connector=Q.OR)
    as_planned = Q(Exists(same.filter(observed=True)))
    differs = ~Exists(same) & Q(Exists(Link.objects.filter(on_either)))
    return {"as_planned": as_planned, "differs": differs, "unconfirmed": ~as_planned & ~differs}[status]


def planned_cables() -> QuerySet[PlannedCable]:
    """With `status`, one of STATUSES."""
    known = (When(having(name), then=Value(name)) for name in ("as_planned", "differs"))
    status = Case(*known, default=Value("unconfirmed"))
    return cable_plan.with_ends(PlannedCable.objects.annotate(status=status))


def explain(rows: Sequence[Any]) -> None:
    """Give each of `planned_cables()` the ports that LLDP shows at its ends, `a_seen` and `b_seen`, and a `fix`."""
    differing = defaultdict(list)
    for row in rows:
        row.a_seen, row.b_seen = (row.b, row.a) if row.status == "as_planned" else (None, None)
        row.fix = ""
        if row.status == "differs":
            differing[row.fabric_id].append(row)
    for some in differing.values():
        _explain_in_one_fabric(some)


def _explain_in_one_fabric(rows: Sequence[Any]) -> None:
    ends = {pk for row in rows for pk in (row.a_id, row.b_id)}
    seen = cabling.far_ends(Link.objects.filter(cable_plan.at_ports(ends), observed=True))
    nearby = cable_plan.with_ends(PlannedCable.objects.filter(cable_plan.at_ports({*ends, *seen})))
    planned = {_ref(near): _ref(far) for row in nearby for near, far in ((row.a, row.b), (row.b, row.a))}
    observed = {_ref(seen[far.pk]): _ref(far) for far in seen.values()}
    hosts = {port.device.name for port in seen.values() if port.device.role != "switch"}
    fixes = {ref: each.fix for each in misplacements(planned, observed, hosts) for ref in each.ports}
    for row in rows:
        row.a_seen, row.b_seen = seen.get(row.a_id), seen.get(row.b_id)
        row.fix = fixes.get(_ref(row.a)) or fixes.get(_ref(row.b), "")


def _ref(port: Port) -> PortRef:
    return PortRef(port.device.name, port.name)
