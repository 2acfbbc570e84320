"""The pages that rank ports by their latest rates."""

from functools import cached_property
from typing import Any

from django.db.models import Case, F, Prefetch, QuerySet, When

from core.exports import Sheet
from inventory.models import Device, Fabric, Port
from inventory.views.base import FabricTablePage
from telemetry import heat, rates
from telemetry.filters import HeatFilter, TopPortsFilter
from telemetry.metrics import FIGURES
from telemetry.rates import MEASURES, Measure
from telemetry.tables import HeatTable, TopPortsTable


class _RankingPage(FabricTablePage):
    """`?by=` names the measure."""

    shown_filters: tuple[str, ...] = ("by", "fabric", "q")
    usual_measure: str

    @cached_property
    def by(self) -> str:
        return self.request.GET.get("by") or self.usual_measure

    @property
    def measure(self) -> Measure:
        """The filter's form refuses a name that is not known."""
        return MEASURES.get(self.by, MEASURES[self.usual_measure])

    @cached_property
    def fabrics(self) -> list[Fabric]:
        return list(self.actor.visible(Fabric.objects.all()))

    def get_filterset_kwargs(self, filterset_class: type) -> dict[str, Any]:
        given = self.request.GET.dict() | {"by": self.by}
        return {**super().get_filterset_kwargs(filterset_class), "data": given}


class TopPorts(_RankingPage):
    title = "Top ports"
    template_name = "telemetry/top_ports_page.html"
    table_class = TopPortsTable
    filterset_class = TopPortsFilter
    usual_measure = "pauses"

    def get_queryset(self) -> QuerySet[Any]:
        # Fetched apart, so that ranking reads no port's row.
        ports = Port.objects.select_related("device").defer("document").annotate(at=F("device__poll__at"))
        ports = ports.annotate(note=F("device__poll__note"))
        return rates.ranked(rates.current(self.fabrics), self.measure).prefetch_related(
            Prefetch("port", ports)
        )

    def export_sheet(self, rows: QuerySet[Any]) -> Sheet:
        """Numbers per second, as the API gives them."""
        place = {"device": "port__device__name", "port": "port__name", "at": "port__device__poll__at"}
        figures = ("load", *FIGURES)
        values = rows.prefetch_related(None).values_list(*place.values(), *figures)
        return Sheet(self.title, [*place, *figures], values.iterator())

    def get_table_kwargs(self) -> dict[str, Any]:
        text = "No port with recent counters shows any, among those that report it and match the filters."
        return super().get_table_kwargs() | {
            "empty_text": text,
            "sequence": ("port", *self.measure.figures, "..."),
        }

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        context = super().get_context_data(**context)
        fabrics = [each for each in self.fabrics if context["fabric_id"] in (None, each.pk)]
        polled = Device.objects.filter(fabric__in=fabrics, endpoints__controller=1)
        return context | {"silent": polled.count() - polled.filter(rates.lately_polled(fabrics)).count()}


class HeatMap(_RankingPage):
    title = "Heat map"
    template_name = "telemetry/heat_map.html"
    table_class = HeatTable
    filterset_class = HeatFilter
    shown_filters = ("by", "fabric", "role", "q")
    usual_measure = "load"
    empty_text = "No devices yet."

    def get_queryset(self) -> QuerySet[Any]:
        devices = self.actor.visible(Device.objects.filter(managed=True).only("name", "fabric"))
        devices = devices.annotate(at=F("poll__at"), note=F("poll__note"), holds_until=F("poll__holds_until"))
        return heat.hottest_first(devices, self.measure, rates.lately_polled(self.fabrics))

    def export_sheet(self, rows: QuerySet[Any]) -> Sheet:
        """A row for each square. A value that is not current is left empty."""
        current = Device.objects.filter(rates.lately_polled(self.fabrics))
        value = Case(When(device__in=current, then=self.measure.value("rates__")))
        ports = Port.objects.filter(device__in=rows.order_by().values("pk"), kind="physical", present=True)
        values = ports.order_by("device__name", "device", "position").values_list(
            "device__fabric__name", "device__name", "name", "device__poll__at", value
        )
        return Sheet(self.title, ["fabric", "device", "port", "at", self.by], values.iterator())

    def get_table(self, **options: Any) -> Any:
        table = super().get_table(**options)
        table.measure = self.measure
        fabrics = {fabric.pk: fabric for fabric in self.fabrics}
        rows = [row.record for row in table.paginated_rows]
        for row in rows:
            row.stale = rates.is_stale(row.holds_until or row.at, fabrics[row.fabric_id])
        current = [row.pk for row in rows if not row.stale]
        squares = heat.squares(current, self.measure, {row.pk for row in rows if row.note})
        for row in rows:
            row.squares = squares.get(row.pk)
        return table

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(legend=heat.legend(self.measure), **context)
