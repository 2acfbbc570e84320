from typing import Any

import django_filters as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ReadViewSet, VisibleRelation, document_field
from core.api.serializers import JobSerializer
from core.filters import FabricFilterSet, IdFilter
from inventory.models import Credential, Device, Replacement
from lossless.replacing import Verdict
from provisioning.api.serializers import StrictSerializer
from provisioning.wizards.replace import actions, progress
from telemetry import triage


class ReplacementFilter(FabricFilterSet):
    device = IdFilter("device_id")
    open = filters.BooleanFilter("ended_at", "isnull")


class ReplacementSerializer(serializers.ModelSerializer[Replacement]):
    fabric = serializers.IntegerField(source="fabric_id", read_only=True)
    device_name = serializers.CharField(source="device.name", read_only=True)
    change = serializers.IntegerField(source="change_id", read_only=True, allow_null=True)

    class Meta:
        model = Replacement
        fields = [
            "id", "fabric", "device", "device_name", "reason", "started_by", "started_at",
            "confirmed_at", "change", "ended_at", "completed",
        ]  # fmt: skip
        read_only_fields = fields


class StartReplacementSerializer(StrictSerializer):
    device = VisibleRelation(queryset=Device.objects.all())
    reason = serializers.CharField(max_length=triage.LONGEST_REASON)
    until = serializers.DateTimeField(help_text="When its maintenance expires.")


class SpareSerializer(StrictSerializer):
    """What is left out stays as it was for the old device."""

    address = serializers.CharField(max_length=253, required=False)
    port = serializers.IntegerField(min_value=1, max_value=65_535, required=False)
    credential = VisibleRelation(queryset=Credential.objects.all(), required=False)


class ConfirmSpareSerializer(StrictSerializer):
    fingerprint = serializers.CharField(required=False, help_text="The device's `presented_fingerprint`.")


class EndReplacementSerializer(StrictSerializer):
    regardless = serializers.BooleanField(default=False, help_text="Even though a check has not passed.")


class OldCableSerializer(serializers.Serializer[Any]):
    port = serializers.CharField(source="near.port")
    far_device = serializers.CharField(source="far.device")
    far_port = serializers.CharField(source="far.port")
    observed = serializers.BooleanField()


class OldSettingsSerializer(serializers.Serializer[Any]):
    ports = serializers.ListField(child=serializers.CharField())
    settings = serializers.DictField(child=serializers.CharField())


class ReplacementSheetSerializer(serializers.Serializer[Any]):
    cables = OldCableSerializer(many=True)
    settings = OldSettingsSerializer(many=True)
    not_restored = serializers.ListField(child=serializers.CharField())


class ReplacementChecksSerializer(serializers.Serializer[Any]):
    checks = serializers.ListField(child=document_field(Verdict))
    disconnected = serializers.ListField(child=serializers.CharField(), help_text="Hosts that lack a login.")


class ReplacementViewSet(ReadViewSet):
    queryset = Replacement.objects.select_related("device").defer("old_text")
    serializer_class = ReplacementSerializer
    filterset_class = ReplacementFilter

    def _after(self, act: Any, code: int = status.HTTP_200_OK, **values: Any) -> Response:
        act(self.actor, row := self.get_object(), **values)
        return Response(self.get_serializer(row).data, status=code)

    @extend_schema(request=StartReplacementSerializer, responses={201: ReplacementSerializer})
    def create(self, request: Request) -> Response:
        """Put a device in maintenance, and keep its cables and settings as last read."""
        row = actions.start(self.actor, **self.validated(StartReplacementSerializer))
        return Response(self.get_serializer(row).data, status=status.HTTP_201_CREATED)

    @extend_schema(responses=ReplacementSheetSerializer)
    @action(detail=True, filter_backends=[])
    def sheet(self, request: Request, pk: str) -> Response:
        """The old device's cables and storage settings, and what a plan does not restore."""
        return Response(ReplacementSheetSerializer(progress.record_of(self.get_object())).data)

    @extend_schema(request=SpareSerializer, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def spare(self, request: Request, pk: str) -> Response:
        """Ask the spare for its key. The job fails with `identity` until that is confirmed."""
        job = actions.look_for_spare(self.actor, self.get_object(), self.validated(SpareSerializer))
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)

    @extend_schema(request=ConfirmSpareSerializer)
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: str) -> Response:
        """Accept the spare and read it. A new key needs an admin."""
        return self._after(actions.confirm, **self.validated(ConfirmSpareSerializer))

    @extend_schema(request=None, responses={202: ReplacementSerializer})
    @action(detail=True, methods=["post"])
    def plan(self, request: Request, pk: str) -> Response:
        """Plan the spare's storage settings. `change` is the change to poll, approve and apply."""
        return self._after(actions.plan_settings, status.HTTP_202_ACCEPTED)

    @extend_schema(request=None, responses={202: ReplacementSerializer})
    @action(detail=True, methods=["post"])
    def reconnect(self, request: Request, pk: str) -> Response:
        """Plan a change for the hosts whose logins did not come back."""
        return self._after(actions.plan_reconnection, status.HTTP_202_ACCEPTED)

    @extend_schema(responses=ReplacementChecksSerializer)
    @action(detail=True, pagination_class=None, filter_backends=[])
    def checks(self, request: Request, pk: str) -> Response:
        """Cables, settings, PFC, saving and paths, as last read."""
        found = progress.of(self.get_object())
        checks = [each.model_dump(mode="json") for each in found.verdicts]
        return Response({"checks": checks, "disconnected": found.disconnected})

    @extend_schema(request=None, responses={202: JobSerializer(many=True)})
    @checks.mapping.post
    def check_again(self, request: Request, pk: str) -> Response:
        """Read the spare, its neighbours and the hosts whose paths cross it."""
        started = actions.check_again(self.actor, self.get_object())
        return Response(JobSerializer(started, many=True).data, status=status.HTTP_202_ACCEPTED)

    @extend_schema(request=EndReplacementSerializer)
    @action(detail=True, methods=["post"])
    def end(self, request: Request, pk: str) -> Response:
        """End it and the maintenance."""
        return self._after(actions.end, **self.validated(EndReplacementSerializer))
