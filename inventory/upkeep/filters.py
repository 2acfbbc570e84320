import django_filters as filters

from core.filters import FabricFilterSet, IdFilter
from inventory.filters import LinkFilter
from inventory.upkeep.comparison import STATUSES


class PlannedCableFilter(LinkFilter):
    status = filters.ChoiceFilter(choices=list(STATUSES.items()), label="Status", empty_label="All")


class FormerNameFilter(FabricFilterSet):
    port = IdFilter("port_id")
