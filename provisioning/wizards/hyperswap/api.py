from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import VisibleRelation
from drivers.platforms.flashsystem.model import PLATFORM
from drivers.platforms.flashsystem.plan_addresses import MOST_CLUSTERING_PORTS
from inventory import snapshots
from inventory.models import Device, Fabric
from provisioning.api.serializers import ReasonSerializer, StrictSerializer, with_device_names
from provisioning.api.views import WizardViewSet
from provisioning.wizards.hyperswap import composing
from provisioning.wizards.hyperswap.progress import progress_in


class NodeLinkSerializer(StrictSerializer):
    port = serializers.IntegerField(
        min_value=1, max_value=28, help_text="The port id, on all four canisters."
    )
    vlan = serializers.IntegerField(min_value=1, max_value=4094)
    addresses = serializers.ListField(
        child=serializers.CharField(max_length=40),
        max_length=4,
        help_text="With prefix lengths: the first of four in a row, or all four, the system's canisters first.",
    )

    def validate(self, attrs: dict[str, Any]) -> Any:
        return composing.NodeLink(**attrs)


class HyperSwapFabricSerializer(serializers.Serializer[Any]):
    fabric = VisibleRelation(queryset=Fabric.objects.all())


class HyperSwapSerializer(HyperSwapFabricSerializer, ReasonSerializer):
    system = VisibleRelation(queryset=Device.objects.all(), help_text="It becomes site 1.")
    enclosure = VisibleRelation(queryset=Device.objects.all(), help_text="A candidate. It becomes site 2.")
    links = serializers.ListField(child=NodeLinkSerializer(), max_length=MOST_CLUSTERING_PORTS)
    priority = serializers.IntegerField(
        min_value=1, max_value=7, required=False, allow_null=True, help_text="For PFC, which RoCE needs."
    )
    second_site_hosts = serializers.ListField(
        child=serializers.CharField(), required=False, max_length=2048, help_text="As the array names them."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return with_device_names(attrs, "system", "enclosure")


class MatrixCellSerializer(serializers.Serializer[Any]):
    address = serializers.CharField()
    status = serializers.CharField(
        help_text="connected, not seen, unknown or the array's reason. Empty to itself."
    )


class MatrixRowSerializer(serializers.Serializer[Any]):
    port = serializers.CharField()
    address = serializers.CharField()
    peers = MatrixCellSerializer(many=True)


class MatrixSerializer(serializers.Serializer[Any]):
    network = serializers.CharField()
    rows = MatrixRowSerializer(many=True)


class MilestoneSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    reached = serializers.BooleanField(allow_null=True, help_text="Null if the system could not be read.")


class HyperSwapProgressSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    read_at = serializers.DateTimeField(allow_null=True)
    milestones = MilestoneSerializer(many=True)
    matrices = MatrixSerializer(many=True)


class HyperSwapViewSet(WizardViewSet):
    serializer_class = HyperSwapSerializer
    action_function = composing.build

    @extend_schema(parameters=[HyperSwapFabricSerializer], responses=HyperSwapProgressSerializer(many=True))
    @action(detail=False, filter_backends=[], pagination_class=None)
    def progress(self, request: Request) -> Response:
        """How far each HyperSwap system has come, and its connectivity matrix, as last read."""
        fabric = self.validated(HyperSwapFabricSerializer, request.query_params)["fabric"]
        return Response(
            HyperSwapProgressSerializer(
                progress_in(snapshots.part_of(fabric, platform=PLATFORM)), many=True
            ).data
        )
