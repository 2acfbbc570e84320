from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer, Serializer

from core.api.base import ActorViewSet, ReadViewSet
from core.downloads import download
from inventory.models import Fabric, Network, Port
from lossless.snapshot_file import dump_snapshot
from telemetry import events, filters, health, other_sides, paths, rates, series, snapshots, triage
from telemetry.api import serializers
from telemetry.models import DeviceResults, Finding, Maintenance


class FindingViewSet(ReadViewSet):
    queryset = Finding.objects.worst_first()
    serializer_class = serializers.FindingSerializer
    filterset_class = filters.FindingFilter

    def _after(self, act: Any, body: type[Serializer[Any]] | None = None) -> Response:
        finding = self.get_object()
        act(self.actor, finding, **(self.validated(body) if body else {}))
        return Response(self.get_serializer(finding).data)

    @extend_schema(request=serializers.NoteSerializer)
    @action(detail=True, methods=["post"])
    def acknowledge(self, request: Request, pk: str) -> Response:
        """Say that somebody is looking into it. It stays open."""
        return self._after(triage.acknowledge, serializers.NoteSerializer)

    @extend_schema(request=serializers.UntilSerializer)
    @action(detail=True, methods=["post"])
    def accept(self, request: Request, pk: str) -> Response:
        """Set it aside until a given time, or until it gets more severe."""
        return self._after(triage.accept, serializers.UntilSerializer)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def reopen(self, request: Request, pk: str) -> Response:
        """Take back an acceptance and an acknowledgement."""
        return self._after(triage.reopen)

    @extend_schema(responses=serializers.EventSerializer(many=True))
    @action(detail=True, pagination_class=None, filter_backends=[])
    def events(self, request: Request, pk: str) -> Response:
        """The fabric's changes and reboots in the hour before it began."""
        return Response(serializers.EventSerializer(events.before(self.get_object()), many=True).data)

    @extend_schema(responses=serializers.OtherSideSerializer(many=True))
    @action(detail=True, url_path="other-sides", pagination_class=None, filter_backends=[])
    def sides(self, request: Request, pk: str) -> Response:
        """Whether each side that it is not on could carry the hosts that it affects. Empty once resolved."""
        finding = self.get_object()
        fabric_health = health.of_fabrics([finding.fabric])[finding.fabric_id]
        found = other_sides.of(finding, other_sides.reach_of(finding), fabric_health)
        return Response(serializers.OtherSideSerializer(found, many=True).data)


class MaintenanceViewSet(mixins.CreateModelMixin, mixins.DestroyModelMixin, ReadViewSet):
    """Devices whose findings are set aside for now."""

    queryset = Maintenance.objects.all()
    serializer_class = serializers.MaintenanceSerializer
    filterset_class = filters.OfDeviceFilter

    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return super().restrict(Maintenance.objects.current())

    def perform_create(self, serializer: BaseSerializer[Any]) -> None:
        serializer.instance = triage.start_maintenance(self.actor, **serializer.validated_data)

    def perform_destroy(self, instance: Maintenance) -> None:
        triage.end_maintenance(self.actor, instance.device)


class CheckViewSet(ReadViewSet):
    """How each check ended on each device, by the device's id."""

    queryset = DeviceResults.objects.select_related("device__fabric__evaluation").order_by(
        "device__name", "pk"
    )
    serializer_class = serializers.DeviceResultsSerializer
    filterset_class = filters.OfDeviceFilter


class RatesViewSet(mixins.ListModelMixin, ActorViewSet):
    """Each port's main rates per second. Null is a gap, or not reported."""

    queryset = rates.with_ports()
    serializer_class = serializers.PortRatesSerializer
    filterset_class = filters.RatesFilter


class FabricHealthViewSet(ActorViewSet):
    queryset = Fabric.objects.all()

    @extend_schema(responses=serializers.HealthSerializer)
    @action(detail=True)
    def health(self, request: Request, pk: str) -> Response:
        fabric = self.get_object()
        return Response(serializers.HealthSerializer(health.of_fabrics([fabric])[fabric.pk]).data)

    @extend_schema(responses=serializers.ActivitySerializer)
    @action(detail=True)
    def activity(self, request: Request, pk: str) -> Response:
        """Its traffic right now, and how many ports pause, drop, mark or have errors."""
        return Response(serializers.ActivitySerializer(rates.activity_of(self.get_object())).data)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def snapshot(self, request: Request, pk: str) -> HttpResponse:
        """Intent, states and counters without secrets, for `dropless diagnose`."""
        fabric = self.get_object()
        return download(dump_snapshot(snapshots.snapshot_of(fabric)), "application/json", fabric.name, "json")


class PortCountersViewSet(ActorViewSet):
    queryset = Port.objects.select_related("device__fabric")

    @extend_schema(responses=serializers.LatestSerializer)
    @action(detail=True)
    def rates(self, request: Request, pk: str) -> Response:
        """Every counter's rate at the latest poll."""
        return Response(serializers.LatestSerializer(rates.latest_of(self.get_object())).data)

    @extend_schema(
        parameters=[serializers.SeriesQuerySerializer],
        responses={
            (200, "application/json"): serializers.SeriesSerializer,
            (200, "text/csv"): OpenApiTypes.STR,
        },
    )
    @action(detail=True)
    def series(self, request: Request, pk: str) -> HttpResponse:
        """The port's counters over time, with the changes and reboots at both ends of its cable."""
        port, query = (
            self.get_object(),
            self.validated(serializers.SeriesQuerySerializer, request.query_params),
        )
        kind = query.pop("type")
        found = series.series_of(port, **query)
        if kind == "csv":
            return download(series.as_csv(found), "text/csv; charset=utf-8", str(port), "csv")
        beside = {"events": events.around(port, found.since, found.until), "latest": rates.latest_of(port)}
        return Response(serializers.SeriesSerializer(vars(found) | beside).data)


class NetworkPathViewSet(ActorViewSet):
    queryset = Network.objects.select_related("fabric")

    @extend_schema(
        parameters=[serializers.PathQuerySerializer], responses=serializers.HopSerializer(many=True)
    )
    @action(detail=True, pagination_class=None, filter_backends=[])
    def path(self, request: Request, pk: str) -> Response:
        """The ports that storage crosses from one host or target to another. Empty if no cables join them."""
        network, ends = (
            self.get_object(),
            self.validated(serializers.PathQuerySerializer, request.query_params),
        )
        hops = paths.between(network, **ends).hops
        return Response(serializers.HopSerializer(hops, many=True).data)

    @extend_schema(
        parameters=[serializers.PathSeriesQuerySerializer],
        responses={
            (200, "application/json"): serializers.SeriesSerializer(many=True),
            (200, "text/csv"): OpenApiTypes.STR,
        },
    )
    @action(detail=True, url_path="path/series", pagination_class=None, filter_backends=[])
    def path_series(self, request: Request, pk: str) -> HttpResponse:
        """The counters of each port of that path over time, with its device's changes and reboots."""
        network = self.get_object()
        query = self.validated(serializers.PathSeriesQuerySerializer, request.query_params)
        kind, source, destination = map(query.pop, ("type", "source", "destination"))
        ports = list(paths.between(network, source, destination).ports.values())
        found = [series.series_of(port, **query) for port in ports]
        if kind == "csv":
            return download(
                series.as_csv(*found), "text/csv; charset=utf-8", f"{source} to {destination}", "csv"
            )
        devices = network.fabric.devices.filter(pk__in=[port.device_id for port in ports])
        happened = events.between(devices, query["since"], query["until"])
        rows = [
            vars(each)
            | {"latest": latest, "events": [e for e in happened if e.device == each.port.device_id]}
            for each, latest in zip(found, rates.latest_of_all(ports), strict=True)
        ]
        return Response(serializers.SeriesSerializer(rows, many=True).data)
