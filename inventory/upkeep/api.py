from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ActorViewSet, ReadViewSet, VisibleRelation
from core.api.bulk import MOST_ROWS
from inventory import cable_plan, parts
from inventory.models import Fabric, FormerName, PlannedCable, Port
from inventory.upkeep import comparison
from inventory.upkeep.filters import FormerNameFilter, PlannedCableFilter


class CableSerializer(serializers.Serializer[Any]):
    a = VisibleRelation(queryset=Port.objects.select_related("device"))
    b = VisibleRelation(queryset=Port.objects.select_related("device"))
    label = serializers.CharField(max_length=100, required=False, allow_blank=True)  # type: ignore[assignment]


class PlannedCableSerializer(CableSerializer):
    id = serializers.IntegerField(read_only=True)
    fabric = serializers.IntegerField(source="fabric_id", read_only=True)
    a_name = serializers.CharField(source="a", read_only=True)
    b_name = serializers.CharField(source="b", read_only=True)
    status = serializers.CharField(read_only=True, help_text=f"One of: {', '.join(comparison.STATUSES)}.")
    a_seen = serializers.CharField(read_only=True, allow_null=True, help_text="What LLDP shows at `a`.")
    b_seen = serializers.CharField(read_only=True, allow_null=True, help_text="What LLDP shows at `b`.")
    fix = serializers.CharField(read_only=True)


class FabricCablesSerializer(serializers.Serializer[Any]):
    fabric = VisibleRelation(queryset=Fabric.objects.all())


class CablePlanSerializer(FabricCablesSerializer):
    cables = serializers.ListField(child=CableSerializer(), max_length=MOST_ROWS)
    exclusive = serializers.BooleanField(default=False, help_text="Remove every other planned cable.")

    def to_internal_value(self, data: Any) -> Any:
        cables = data.get("cables") if isinstance(data, dict) else None
        if isinstance(cables, list):
            fields = self.fields["cables"].child.fields  # type: ignore[attr-defined]
            for end in "ab":
                fields[end].preload(each.get(end) for each in cables[:MOST_ROWS] if isinstance(each, dict))
        return super().to_internal_value(data)


class CableTallySerializer(serializers.Serializer[Any]):
    created = serializers.IntegerField()
    updated = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    removed = serializers.IntegerField()


class PlannedCableViewSet(mixins.DestroyModelMixin, ReadViewSet):
    """Where cables belong, each beside what LLDP shows on its ports."""

    queryset = comparison.planned_cables()
    serializer_class = PlannedCableSerializer
    filterset_class = PlannedCableFilter
    ordering_fields = ("id", "label", "status")

    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        comparison.explain(page or ())
        return page

    def get_object(self) -> Any:
        comparison.explain([row := super().get_object()])
        return row

    @extend_schema(request=CableSerializer, responses={201: PlannedCableSerializer})
    def create(self, request: Request) -> Response:
        """It replaces whatever was planned on either port."""
        made = cable_plan.plan_one(self.actor, cable_plan.Cable(**self.validated(CableSerializer)))
        comparison.explain([row := self.get_queryset().get(pk=made.pk)])
        return Response(self.get_serializer(row).data, status=status.HTTP_201_CREATED)

    def perform_destroy(self, instance: PlannedCable) -> None:
        cable_plan.unplan(self.actor, instance)

    @extend_schema(request=CablePlanSerializer, responses=CableTallySerializer)
    @action(detail=False, methods=["post"])
    def bulk(self, request: Request) -> Response:
        """Plan up to 1,000. If one is at fault, none is planned. Repeating it alters nothing."""
        values = self.validated(CablePlanSerializer)
        cables = [cable_plan.Cable(**each) for each in values["cables"]]
        tally = cable_plan.plan(self.actor, values["fabric"], cables, exclusive=values["exclusive"])
        return Response(tally._asdict())

    @extend_schema(request=FabricCablesSerializer, responses=CableTallySerializer)
    @action(detail=False, methods=["post"], url_path="accept-unplanned")
    def accept_unplanned(self, request: Request) -> Response:
        """Add every cable that the plan does not mention."""
        fabric = self.validated(FabricCablesSerializer)["fabric"]
        tally = cable_plan.accept(self.actor, fabric, cable_plan.unplanned(fabric.links.all()))
        return Response(tally._asdict())

    @extend_schema(request=None, responses=CableTallySerializer)
    @action(detail=True, methods=["post"])
    def accept(self, request: Request, pk: str) -> Response:
        """Replace this one with whatever is cabled on its ports."""
        return Response(cable_plan.accept_instead(self.actor, self.get_object())._asdict())


class PortRenameSerializer(serializers.Serializer[Any]):
    port = VisibleRelation(queryset=Port.objects.all(), help_text="The one that is no longer reported.")
    successor = VisibleRelation(queryset=Port.objects.all(), write_only=True, help_text="What it has become.")
    former_name = serializers.CharField(source="name", read_only=True)
    until = serializers.DateTimeField(read_only=True)


class PortRenameViewSet(mixins.ListModelMixin, ActorViewSet):
    """The names that ports have had."""

    queryset = FormerName.objects.all()
    serializer_class = PortRenameSerializer
    filterset_class = FormerNameFilter
    ordering_fields = ("until",)

    @extend_schema(responses={201: PortRenameSerializer})
    def create(self, request: Request) -> Response:
        """Say what a missing port is called now. It keeps its id, and the successor's goes."""
        former = parts.identify(self.actor, **self.validated(PortRenameSerializer)).former_names.last()
        return Response(self.get_serializer(former).data, status=status.HTTP_201_CREATED)
