from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import Http404, HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from core import accounts
from core.api import versions
from core.api.base import ReadViewSet, WriteViewSet
from core.api.bulk import BulkMixin
from core.api.serializers import JobSerializer
from core.models import Grant, Job
from inventory import (
    cabling,
    captures,
    credentials,
    designs,
    devices,
    discovery,
    fabrics,
    filters,
    intents,
    ports,
)
from inventory.api import serializers
from inventory.models import Adapter, Credential, Fabric, Link, Network, Port, Profile, StateRecord
from lossless.intent import Intent
from lossless.presets import PRESETS

starts_a_job = extend_schema(request=None, responses={202: JobSerializer})


def _accepted(job: Job | list[Job]) -> Response:
    return Response(JobSerializer(job, many=isinstance(job, list)).data, status=status.HTTP_202_ACCEPTED)


class FabricViewSet(BulkMixin, WriteViewSet):
    queryset = Fabric.objects.all()
    serializer_class = serializers.FabricSerializer
    filterset_class = filters.FabricFilter
    save_action = fabrics.save
    delete_action = fabrics.delete

    @extend_schema(request=None, responses={202: JobSerializer(many=True)})
    @action(detail=True, methods=["post"], pagination_class=None, filter_backends=[])
    def discover(self, request: Request, pk: str) -> Response:
        """Read every device, each in a job of its own."""
        return _accepted(devices.discover_fabric(self.actor, self.get_object()))

    @extend_schema(responses=Intent)
    @action(detail=True)
    def intent(self, request: Request, pk: str) -> Response:
        """The current intent, in the form that a change proposes the next one."""
        shown = intents.current(self.get_object()).model_dump(mode="json")
        return versions.tagged(Response(shown), versions.tag_of(shown))

    @extend_schema(request=Intent, parameters=[versions.IF_MATCH], responses=Intent)
    @intent.mapping.put
    def replace_intent(self, request: Request, pk: str) -> Response:
        """Make an intent current without touching any device."""
        with versions.unless_modified(
            request.headers.get("If-Match"), lambda: self.intent(request, pk)["ETag"]
        ):
            intents.replace(self.actor, self.get_object(), request.data)
            return self.intent(request, pk)


class CredentialViewSet(BulkMixin, WriteViewSet):
    queryset = Credential.objects.defer("secrets")
    serializer_class = serializers.CredentialSerializer
    filterset_class = filters.NamedFilter
    save_action = credentials.save
    delete_action = credentials.delete


class DeviceViewSet(BulkMixin, WriteViewSet):
    queryset = serializers.DeviceSerializer.rows()
    serializer_class = serializers.DeviceSerializer
    filterset_class = filters.DeviceFilter
    save_action = devices.save
    save_many_action = devices.save_many
    delete_action = devices.delete

    @starts_a_job
    @action(detail=True, methods=["post"], url_path="test-access")
    def test_access(self, request: Request, pk: str) -> Response:
        """A failed job's `error_kind` is `unreachable`, `identity`, `login` or `permission`."""
        return _accepted(devices.test_access(self.actor, self.get_object()))

    @extend_schema(request=serializers.FingerprintSerializer, responses={202: JobSerializer})
    @action(detail=True, methods=["post"], url_path="confirm-key")
    def confirm_key(self, request: Request, pk: str) -> Response:
        """Pin `presented_fingerprint`, then test access again."""
        device = self.get_object()
        return _accepted(
            devices.confirm_identity(self.actor, device, **self.validated(serializers.FingerprintSerializer))
        )

    @extend_schema(responses=serializers.EndpointSerializer(many=True))
    @action(detail=True, filter_backends=[])
    def endpoints(self, request: Request, pk: str) -> Response:
        """One for each controller that has an address. The device's own fields are those of the first."""
        page = self.paginate_queryset(self.get_object().endpoints.all())
        return self.get_paginated_response(serializers.EndpointSerializer(page, many=True).data)

    @extend_schema(
        request=serializers.EndpointSerializer, responses=serializers.EndpointSerializer(many=True)
    )
    @endpoints.mapping.post
    def save_endpoint(self, request: Request, pk: str) -> Response:
        """Add, edit or remove one controller's. Its key is confirmed through `confirm-key`."""
        device, values = self.get_object(), self.validated(serializers.EndpointSerializer)
        devices.save_endpoint(self.actor, device, values.pop("controller"), values)
        return self.endpoints(request, pk)

    @starts_a_job
    @action(detail=True, methods=["post"])
    def discover(self, request: Request, pk: str) -> Response:
        return _accepted(devices.discover(self.actor, self.get_object()))

    @starts_a_job
    @action(detail=True, methods=["post"])
    def capture(self, request: Request, pk: str) -> Response:
        """Record what the device answers to its driver's reads, with secrets masked."""
        return _accepted(captures.start(self.actor, self.get_object()))

    @extend_schema(responses={(200, "text/plain"): str})
    @capture.mapping.get
    def download_capture(self, request: Request, pk: str) -> HttpResponse:
        """The latest recording. Needs the operator role."""
        return captures.download(self.actor, self.get_object())

    @extend_schema(request=serializers.ConfigurationSerializer)
    @action(detail=True, methods=["post"])
    def configuration(self, request: Request, pk: str) -> Response:
        """Upload the saved configuration of a device that has no address."""
        device = self.get_object()
        text = self.validated(serializers.ConfigurationSerializer)["configuration"]
        discovery.upload_configuration(self.actor, device, text)
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(parameters=[serializers.MomentSerializer], responses=serializers.StateRecordSerializer)
    @action(detail=True)
    def state(self, request: Request, pk: str) -> Response:
        """The device as it is, or as it was at a past time."""
        moment = self.validated(serializers.MomentSerializer, request.query_params).get("at", timezone.now())
        record = discovery.state_at(self.get_object().pk, moment)
        if record is None:
            raise Http404("The device had not been read by then.")
        return Response(serializers.StateRecordSerializer(record).data)


class StateRecordViewSet(ReadViewSet):
    """Each distinct state that a device has had, newest first. Removed devices are included."""

    queryset = StateRecord.objects.all()
    serializer_class = serializers.StateRecordSerializer
    filterset_class = filters.StateRecordFilter


_PART_ORDER = {"id": "id", "name": "name", "device": "device_id", "device_name": "device__name"}


class AdapterViewSet(ReadViewSet):
    queryset = serializers.PartSerializer.rows(Adapter)
    serializer_class = serializers.PartSerializer
    row_shape = serializers.AdapterRow
    filterset_class = filters.PartFilter
    ordering_fields = _PART_ORDER


class PortViewSet(BulkMixin, WriteViewSet):
    queryset = serializers.PartSerializer.rows(Port)
    serializer_class = serializers.PortSerializer
    row_shape = serializers.PortRow
    save_action = ports.save
    save_many_action = ports.save_many
    delete_action = ports.delete
    filterset_class = filters.PortFilter
    ordering_fields = _PART_ORDER | {"kind": "kind", "mac": "mac"}


class LinkViewSet(mixins.CreateModelMixin, mixins.DestroyModelMixin, ReadViewSet):
    queryset = serializers.LinkSerializer.rows()
    serializer_class = serializers.LinkSerializer
    filterset_class = filters.LinkFilter

    def perform_create(self, serializer: BaseSerializer[Any]) -> None:
        link = cabling.create(self.actor, **serializer.validated_data)
        serializer.instance = self.get_queryset().get(pk=link.pk)

    def perform_destroy(self, instance: Link) -> None:
        cabling.delete(self.actor, instance)


class ProfileViewSet(WriteViewSet):
    queryset = Profile.objects.all()
    serializer_class = serializers.ProfileSerializer
    filterset_class = filters.NamedFilter
    save_action = designs.save_profile
    delete_action = designs.delete_profile

    @extend_schema(responses={200: {"type": "object", "additionalProperties": {"type": "object"}}})
    @action(detail=False)
    def presets(self, request: Request) -> Response:
        """The ready-made profiles, by the key that `preset` takes."""
        return Response({key: preset.model_dump(mode="json") for key, preset in PRESETS.items()})


class NetworkViewSet(WriteViewSet):
    queryset = Network.objects.prefetch_related(Prefetch("ports", Port.objects.only("id")))
    serializer_class = serializers.NetworkSerializer
    filterset_class = filters.NamedFilter
    save_action = designs.save_network
    delete_action = designs.delete_network


class GrantViewSet(mixins.CreateModelMixin, mixins.DestroyModelMixin, ReadViewSet):
    queryset = Grant.objects.all()
    serializer_class = serializers.GrantSerializer
    filterset_class = filters.GrantFilter

    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return accounts.visible_grants(self.actor)

    def perform_create(self, serializer: BaseSerializer[Any]) -> None:
        values = serializer.validated_data
        fabric = values["fabric_id"]
        serializer.instance = accounts.grant(self.actor, values["user"], values["role"], fabric and fabric.pk)

    def perform_destroy(self, instance: Grant) -> None:
        accounts.revoke(self.actor, instance)
