from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ActorViewSet, document_field
from inventory.models import Fabric
from provisioning.api.serializers import ChangeSerializer, ReasonSerializer
from provisioning.api.views import IDEMPOTENCY_KEY
from provisioning.files import actions, exporting, shape
from provisioning.files.differences import Difference


class _Text(serializers.CharField):
    """The parser has refused what cannot be stored, and checking megabytes again by character is slow."""

    def run_validators(self, value: Any) -> None:
        pass


class FabricFileSerializer(ReasonSerializer):
    file = _Text(trim_whitespace=False, allow_blank=True, help_text="The file's text, in YAML or JSON.")
    prune = serializers.BooleanField(default=False, help_text="Remove inventory that the file omits.")
    store_only = serializers.BooleanField(default=False, help_text="Plan no commands for any device.")
    devices = serializers.ListField(
        child=serializers.CharField(), required=False, max_length=1000, help_text="Plan only for these names."
    )


class FabricFileApplySerializer(FabricFileSerializer):
    change = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, help_text="Insist on this plan of the file."
    )


def _names(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class FabricFileOutcomeSerializer(serializers.Serializer[Any]):
    fabric = serializers.IntegerField(allow_null=True, help_text="Null while it does not exist.")
    second_approver = serializers.BooleanField()
    stored = serializers.BooleanField(help_text="Whether this request altered the inventory or the intent.")
    differences = serializers.ListField(child=document_field(Difference), source="listed_differences")
    unlisted = _names("What the portal has and the file omits.")
    unread = _names("Members of networks that have never been read. While there are any, nothing is planned.")
    change = ChangeSerializer(allow_null=True)


def _shown(outcome: actions.Outcome) -> Response:
    listed = {"listed_differences": [each.model_dump() for each in outcome.differences]}
    return Response(FabricFileOutcomeSerializer(vars(outcome) | listed).data)


class FabricFileViewSet(ActorViewSet):
    queryset = Fabric.objects.all()

    @extend_schema(request=FabricFileSerializer, responses=FabricFileOutcomeSerializer)
    @action(detail=False, methods=["post"])
    def plan(self, request: Request) -> Response:
        """How a fabric differs from a file, with a change to poll for the commands. Alters nothing."""
        return _shown(actions.plan(self.actor, actions.Request(**self.validated(FabricFileSerializer))))

    @extend_schema(
        request=FabricFileApplySerializer, parameters=[IDEMPOTENCY_KEY], responses=FabricFileOutcomeSerializer
    )
    @action(detail=False, methods=["post"])
    def apply(self, request: Request) -> Response:
        """Store a file's inventory. Its intent is carried by the change, which is yet to be approved and applied."""
        values = self.validated(FabricFileApplySerializer)
        change, key = values.pop("change", None), request.headers.get("Idempotency-Key", "")
        return _shown(actions.apply(self.actor, actions.Request(**values), change=change, key=key))

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=False, url_path="schema")
    def json_schema(self, request: Request) -> Response:
        """The JSON Schema of a fabric's file."""
        return Response(shape.json_schema())


class FabricExportViewSet(ActorViewSet):
    queryset = Fabric.objects.all()

    @extend_schema(responses={(200, "application/yaml"): OpenApiTypes.OBJECT})
    @action(detail=True)
    def file(self, request: Request, pk: str) -> HttpResponse:
        """Inventory and intent as YAML, without secrets."""
        return exporting.download(self.actor, self.get_object())
