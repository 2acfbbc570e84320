from itertools import groupby
from operator import itemgetter
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.access import Right
from core.api.base import ActorViewSet, VisibleRelation
from inventory.models import Device, Fabric
from lossless.storage import PROTOCOL_LABELS
from provisioning.api.serializers import ReasonSerializer, StrictSerializer, with_device_names
from provisioning.api.views import WizardViewSet
from provisioning.wizards.attach import composing, paths
from provisioning.wizards.attach.composing import End, Path
from provisioning.wizards.attach.offers import DESIGNS, Ends


class AttachEndSerializer(StrictSerializer):
    port = serializers.CharField(max_length=100, help_text="Its name.")
    address = serializers.CharField(max_length=100, help_text="With a prefix length or a dotted mask.")

    def validate(self, attrs: dict[str, Any]) -> Any:
        return End(**attrs)


class AttachPathSerializer(StrictSerializer):
    host = AttachEndSerializer()
    target = serializers.ListField(child=AttachEndSerializer(), max_length=32)
    vlan = serializers.IntegerField(min_value=1, max_value=4094, required=False, allow_null=True)
    tagged = serializers.BooleanField(default=True)

    def validate(self, attrs: dict[str, Any]) -> Any:
        return Path(**attrs)


class AttachEndsSerializer(serializers.Serializer[Any]):
    fabric = VisibleRelation(queryset=Fabric.objects.all())
    host = VisibleRelation(queryset=Device.objects.all())
    target = VisibleRelation(queryset=Device.objects.all())

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return with_device_names(attrs, "host", "target")


class AttachSerializer(AttachEndsSerializer, ReasonSerializer):
    protocol = serializers.ChoiceField(list(PROTOCOL_LABELS))
    profile = serializers.CharField(help_text=f"The name of a profile, or one of: {', '.join(DESIGNS)}.")
    priority = serializers.IntegerField(min_value=1, max_value=7, required=False)
    mtu = serializers.IntegerField(min_value=1280, max_value=9198, required=False)
    paths = serializers.ListField(child=AttachPathSerializer(), max_length=len(composing.SIDES))
    volumes = serializers.ListField(child=serializers.CharField(), required=False, max_length=1000)
    io_queues = serializers.IntegerField(min_value=1, max_value=1024, required=False)
    stornext = serializers.BooleanField(default=False)
    confirmed = serializers.DictField(
        required=False, help_text="By each prerequisite's key: a release, or true."
    )


class PrerequisiteSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    question = serializers.CharField(source="label")
    least = serializers.CharField(help_text="The oldest release that will do. If empty, answer true.")


class DesignOfferSerializer(serializers.Serializer[Any]):
    profile = serializers.CharField()
    prerequisites = PrerequisiteSerializer(many=True)


class ProtocolOfferSerializer(serializers.Serializer[Any]):
    protocol = serializers.ChoiceField(list(PROTOCOL_LABELS))
    unavailable = serializers.CharField(help_text="Why not. Empty if both ends support it.")
    designs = DesignOfferSerializer(many=True)


class AttachViewSet(WizardViewSet):
    serializer_class = AttachSerializer
    action_function = composing.attach

    @extend_schema(parameters=[AttachEndsSerializer], responses=ProtocolOfferSerializer(many=True))
    @action(detail=False, filter_backends=[], pagination_class=None)
    def offers(self, request: Request) -> Response:
        """The protocols and designs that a host and a target have in common."""
        asked = self.validated(AttachEndsSerializer, request.query_params)
        self.actor.require(Right.OPERATE, asked["fabric"].pk)
        ends = Ends.alone(asked["fabric"], asked["host"], asked["target"])
        offers = [
            {
                "protocol": protocol,
                "unavailable": why,
                "designs": [
                    {"profile": key, "prerequisites": ends.prerequisites(protocol, profile)}
                    for key, profile in ({} if why else ends.designs(protocol)).items()
                ],
            }
            for protocol, why in ends.protocols().items()
        ]
        return Response(ProtocolOfferSerializer(offers, many=True).data)


class AttachmentPathSerializer(serializers.Serializer[Any]):
    network = serializers.CharField(source="login.network")
    host_port = serializers.CharField(source="login.port")
    host_address = serializers.CharField(source="login.source_address")
    target_port = serializers.CharField(source="login.target_port")
    target_address = serializers.CharField(source="login.address")
    status = serializers.CharField(help_text="live, down (being retried), missing or unknown.")
    survives_reboot = serializers.BooleanField(allow_null=True)
    priority = serializers.IntegerField()
    priority_bytes_per_second = serializers.FloatField(
        allow_null=True,
        help_text="The least that its switch's counters show from the target on that priority.",
    )


class AttachmentControllerSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    expected = serializers.IntegerField()
    live = serializers.IntegerField(allow_null=True, help_text="Null if unknown.")
    paths = AttachmentPathSerializer(many=True)


class AttachmentStatusSerializer(serializers.Serializer[Any]):
    host = serializers.CharField(source="attachment.host")
    target = serializers.CharField(source="attachment.target")
    protocol = serializers.CharField(source="attachment.protocol")
    volumes = serializers.ListField(source="attachment.volumes", child=serializers.CharField())
    initiator = serializers.CharField(allow_null=True)
    unknown = serializers.CharField(help_text="Why the paths are unknown, if they are.")
    controllers = AttachmentControllerSerializer(many=True)


class AttachmentQuerySerializer(serializers.Serializer[Any]):
    fabric = VisibleRelation(queryset=Fabric.objects.all(), required=False)


class AttachmentViewSet(ActorViewSet):
    queryset = Fabric.objects.all()
    serializer_class = AttachmentStatusSerializer
    filter_backends = ()

    @extend_schema(parameters=[AttachmentQuerySerializer])
    def list(self, request: Request) -> Response:
        """Each attachment's expected and live paths, by controller, as last read."""
        chosen = self.validated(AttachmentQuerySerializer, request.query_params).get("fabric")
        fabrics = [chosen] if chosen else self.get_queryset()
        rows: Any = [(fabric, each) for fabric in fabrics for each in paths.listed(fabric)]
        found = [
            status
            for fabric, own in groupby(self.paginate_queryset(rows) or (), itemgetter(0))
            for status in paths.statuses(fabric, [each for _, each in own])
        ]
        return self.get_paginated_response(self.get_serializer(found, many=True).data)
