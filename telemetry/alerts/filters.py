from core.filters import FabricFilterSet, IdFilter
from telemetry.models import Delivery, Destination


class DestinationFilter(FabricFilterSet):
    class Meta:
        model = Destination
        fields = ["kind"]


class DeliveryFilter(FabricFilterSet):
    destination = IdFilter("destination_id", label="Destination number")

    class Meta:
        model = Delivery
        fields = ["status", "event"]
