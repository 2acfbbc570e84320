import django_filters as filters
from django.db.models import QuerySet

from core.filters import FabricFilterSet, IdFilter
from inventory.filters import LinkFilter
from inventory.models import PlannedCable
from inventory.upkeep.comparison import STATUSES, having


class PlannedCableFilter(LinkFilter):
    status = filters.ChoiceFilter(
        choices=list(STATUSES.items()), label="Status", empty_label="All", method="with_status"
    )

    def with_status(self, rows: QuerySet[PlannedCable], _: str, status: str) -> QuerySet[PlannedCable]:
        return rows.filter(having(status))


class FormerNameFilter(FabricFilterSet):
    port = IdFilter("port_id")
