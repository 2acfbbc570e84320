from typing import Any

import django_filters as filters
from django.db.models import QuerySet

from core.filters import FabricFilterSet, IdFilter
from lossless.checks.catalogue import CHECKS
from telemetry import metrics
from telemetry.models import Diagnostic, Finding


class OfDeviceFilter(FabricFilterSet):
    device = IdFilter("device_id", label="Device id")


class FindingFilter(OfDeviceFilter):
    port = IdFilter("port_id", label="Port id")
    code = filters.ChoiceFilter(
        label="Check",
        choices=sorted(((code, check.title) for code, check in CHECKS.items()), key=lambda c: c[1]),
    )
    q = filters.CharFilter("summary", "icontains", label="Summary contains")

    class Meta:
        model = Finding
        fields = ["state", "severity"]


class RatesFilter(FabricFilterSet):
    device = IdFilter("port__device_id")
    highest = filters.ChoiceFilter(
        choices=[(name, name) for name in metrics.FIGURES],
        method="highest_first",
        label="Only ports that report this rate, the highest first",
    )

    def highest_first(self, rows: QuerySet[Any], _: str, figure: str) -> QuerySet[Any]:
        return rows.filter(**{f"{figure}__isnull": False}).order_by(f"-{figure}", "pk")


class DiagnosticFilter(FabricFilterSet):
    source = IdFilter("source_id", label="Source id")
    network = IdFilter("network_id", label="Network id")

    class Meta:
        model = Diagnostic
        fields = ["kind", "status", "is_baseline"]
