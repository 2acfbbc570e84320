from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ActorViewSet, ReadViewSet, VisibleRelation
from core.exports import CONTENT_TYPES, FORMATS
from core.filters import FabricFilterSet
from inventory import search
from inventory.models import Credential, Device, Fabric, Import
from inventory.sheets import imports, writing
from inventory.sheets.preview import OUTCOMES


@extend_schema_field(OpenApiTypes.BINARY)
class UploadField(serializers.FileField):
    pass


class UploadSerializer(serializers.Serializer[Any]):
    fabric = VisibleRelation(queryset=Fabric.objects.all())
    file = serializers.ListField(
        child=UploadField(), help_text="CSV in UTF-8, or xlsx. Repeat it for several."
    )
    credential = VisibleRelation(
        queryset=Credential.objects.all(),
        required=False,
        help_text="For devices that have an address and no credential.",
    )
    confirm = serializers.BooleanField(default=False, help_text="Import at once, unless a row has an error.")


class ImportSerializer(serializers.ModelSerializer[Import]):
    counts = serializers.DictField(child=serializers.DictField(child=serializers.IntegerField()))
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Import
        exclude = ["digest"]


class ImportLineSerializer(serializers.Serializer[Any]):
    sheet = serializers.CharField()
    row = serializers.IntegerField(help_text="As a spreadsheet numbers it.")
    outcome = serializers.ChoiceField(["error", *OUTCOMES])
    column = serializers.CharField(allow_blank=True)
    subject = serializers.CharField(allow_blank=True)
    message = serializers.CharField(allow_blank=True)


class ImportViewSet(ReadViewSet):
    """Spreadsheets of devices, ports and cables. Follow one while it is `checking` or `importing`."""

    queryset = Import.objects.all()
    serializer_class = ImportSerializer
    filterset_class = FabricFilterSet
    parser_classes = [MultiPartParser]

    @extend_schema(request=UploadSerializer, responses={201: ImportSerializer})
    def create(self, request: Request) -> Response:
        values = self.validated(UploadSerializer)
        upload = imports.start(self.actor, values.pop("fabric"), values.pop("file"), **values)
        return Response(ImportSerializer(upload).data, status=status.HTTP_201_CREATED)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: str) -> Response:
        """Import one that is `ready`. If it is still `ready` afterwards, `error` says why."""
        return Response(ImportSerializer(imports.confirm(self.actor, self.get_object())).data)

    @extend_schema(responses=ImportLineSerializer(many=True))
    @action(detail=True, filter_backends=[])
    def lines(self, request: Request, pk: str) -> Response:
        """Every error by row and column, or if there is none, what each row does."""
        page = self.paginate_queryset(imports.lines_of(self.get_object()))
        return self.get_paginated_response([line._asdict() for line in page or ()])


class SheetQuerySerializer(serializers.Serializer[Any]):
    table = serializers.ChoiceField(writing.TABLES, default=writing.EVERYTHING)
    type = serializers.ChoiceField(FORMATS, default="xlsx")


class SheetViewSet(ActorViewSet):
    queryset = Fabric.objects.all()
    filter_backends = []

    @extend_schema(
        parameters=[SheetQuerySerializer],
        responses={(200, media.partition(";")[0]): OpenApiTypes.BINARY for media in CONTENT_TYPES.values()},
    )
    @action(detail=True)
    def sheets(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The fabric's devices, ports and cables, in a form that can be imported."""
        asked = self.validated(SheetQuerySerializer, request.query_params)
        return writing.download(self.actor, self.get_object(), asked["table"], asked["type"])


class SearchQuerySerializer(serializers.Serializer[Any]):
    q = serializers.CharField(
        max_length=200, default="", allow_blank=True, help_text="A name, address, MAC, serial, NQN or IQN."
    )


class HitSerializer(serializers.Serializer[search.Hit]):
    fabric = serializers.IntegerField(source="device.fabric_id")
    device = serializers.IntegerField(source="device.pk")
    device_name = serializers.CharField(source="device.name")
    port = serializers.IntegerField(source="port.pk", allow_null=True)
    port_name = serializers.CharField(source="port.name", allow_null=True)
    matched = serializers.CharField(help_text="What kind of value matched, such as `MAC`.")
    value = serializers.CharField()


class SearchViewSet(ActorViewSet):
    queryset = Device.objects.all()
    serializer_class = HitSerializer
    filter_backends = []

    @extend_schema(parameters=[SearchQuerySerializer])
    def list(self, request: Request) -> Response:
        """The best 50 devices, and then the best 50 ports."""
        text = self.validated(SearchQuerySerializer, request.query_params)["q"]
        page = self.paginate_queryset(search.find(self.actor, text) if text else [])
        return self.get_paginated_response(self.get_serializer(page, many=True).data)
