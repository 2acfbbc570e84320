from typing import Any

import django_filters as filters
from django.db.models import QuerySet

from core.filters import FabricFilterSet, IdFilter
from drivers.registry import DRIVERS
from inventory.models import Device
from lossless.checks.catalogue import CHECKS
from telemetry import metrics
from telemetry.models import Diagnostic, Finding
from telemetry.models.findings import FindingQuerySet
from telemetry.rates import MEASURES


class OfDeviceFilter(FabricFilterSet):
    device = IdFilter("device_id", label="Device id")


class FindingFilter(OfDeviceFilter):
    port = IdFilter("port_id", label="Port id")
    code = filters.ChoiceFilter(
        label="Check",
        choices=sorted(((code, check.title) for code, check in CHECKS.items()), key=lambda c: c[1]),
    )
    q = filters.CharFilter("summary", "icontains", label="Summary contains")
    affects = IdFilter(method="felt_by", label="On or affecting this device")

    class Meta:
        model = Finding
        fields = ["state", "severity"]

    def felt_by(self, rows: FindingQuerySet, _: str, device_id: int) -> FindingQuerySet:
        device = Device.objects.filter(pk=device_id).first()
        return rows.concerning(device) if device else rows.none()


class RatesFilter(FabricFilterSet):
    device = IdFilter("port__device_id")
    highest = filters.ChoiceFilter(
        choices=[(name, name) for name in ("load", *metrics.FIGURES)],
        method="highest_first",
        label="Only ports that report this rate, the highest first",
    )

    def highest_first(self, rows: QuerySet[Any], _: str, figure: str) -> QuerySet[Any]:
        return rows.filter(**{f"{figure}__isnull": False}).order_by(f"-{figure}", "pk")


class _RankingFilter(FabricFilterSet):
    by = filters.ChoiceFilter(
        choices=[(name, measure.label) for name, measure in MEASURES.items()],
        empty_label=None,
        method="left_to_the_page",
        label="Rank by",
    )

    def left_to_the_page(self, rows: QuerySet[Any], *_: str) -> QuerySet[Any]:
        return rows


class TopPortsFilter(_RankingFilter):
    q = filters.CharFilter("port__device__name", "icontains", label="Device name contains")


class HeatFilter(_RankingFilter):
    q = filters.CharFilter("name", "icontains", label="Device name contains")
    role = filters.ChoiceFilter(
        choices=[("switch", "Switches"), ("host", "Hosts"), ("target", "Targets")],
        method="with_role",
        label="Kind",
    )

    def with_role(self, rows: QuerySet[Any], _: str, role: str) -> QuerySet[Any]:
        return rows.filter(platform__in=[name for name, driver in DRIVERS.items() if driver.role == role])


class DiagnosticFilter(FabricFilterSet):
    source = IdFilter("source_id", label="Source id")
    network = IdFilter("network_id", label="Network id")

    class Meta:
        model = Diagnostic
        fields = ["kind", "status", "is_baseline"]
