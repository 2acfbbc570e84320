from typing import Any, get_args

from django.db.models import F, FilteredRelation, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat
from drf_spectacular.utils import extend_schema_serializer
from pydantic import BaseModel
from rest_framework import serializers

from core.api.base import RowSerializer, VisibleRelation, document_field
from core.models import Grant, User
from inventory import ports
from inventory.models import (
    Adapter,
    Credential,
    Device,
    Endpoint,
    Fabric,
    Link,
    Network,
    Port,
    Profile,
    StateRecord,
)
from lossless import intent, profile, state
from lossless.presets import PRESETS
from lossless.state import State


def _secret() -> serializers.CharField:
    return serializers.CharField(
        write_only=True, required=False, allow_blank=True, trim_whitespace=False, max_length=20_000
    )


class FabricSerializer(RowSerializer):
    class Meta:
        model = Fabric
        fields = "__all__"
        extra_kwargs: dict[str, Any] = {"name": {"validators": []}}


class CredentialSerializer(RowSerializer):
    password = _secret()
    private_key = _secret()
    second_secret = _secret()
    references = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        help_text="For each secret that stays on the workers, `env:DROPLESS_SECRET_NAME` or `file:NAME`.",
    )
    suspended = serializers.BooleanField(read_only=True)

    class Meta:
        model = Credential
        fields = [
            "id",
            "fabric",
            "name",
            "username",
            "password",
            "private_key",
            "second_secret",
            "references",
            "kerberos",
            "jump_host",
            "suspended",
        ]


def _tags(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, **options)


class DeviceSerializer(RowSerializer):
    """The address and what goes with it are those of the first controller."""

    role = serializers.CharField(read_only=True)
    address = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    port = serializers.IntegerField(required=False, allow_null=True, min_value=1, max_value=65_535)
    protocol = serializers.ChoiceField(Endpoint.Protocol.choices, required=False, allow_null=True)
    credential = VisibleRelation(queryset=Credential.objects.all(), required=False, allow_null=True)
    legacy_algorithms = serializers.BooleanField(required=False)
    pinned_fingerprint = serializers.CharField(read_only=True, allow_null=True)
    presented_fingerprint = serializers.CharField(read_only=True, allow_null=True)
    tags = _tags()
    add_tags = _tags(write_only=True)
    remove_tags = _tags(write_only=True)

    class Meta:
        model = Device
        exclude = ["next_read_at"]

    @staticmethod
    def rows() -> QuerySet[Any]:
        """Devices with the fields above, in one query."""
        first = FilteredRelation("endpoints", condition=Q(endpoints__controller=1))
        return Device.objects.annotate(
            first=first,
            address=F("first__address"),
            port=F("first__port"),
            protocol=F("first__protocol"),
            credential=F("first__credential_id"),
            legacy_algorithms=Coalesce("first__legacy_algorithms", False),
            pinned_fingerprint=F("first__pin"),
            presented_fingerprint=F("first__presented"),
        )


class EndpointSerializer(serializers.Serializer[Any]):
    controller = serializers.IntegerField(min_value=1)
    address = serializers.CharField(allow_blank=True, help_text="Empty removes the endpoint.")
    port = serializers.IntegerField(required=False, allow_null=True, min_value=1, max_value=65_535)
    protocol = serializers.ChoiceField(Endpoint.Protocol.choices, required=False, allow_null=True)
    credential = VisibleRelation(queryset=Credential.objects.all(), required=False)
    legacy_algorithms = serializers.BooleanField(required=False)
    pinned_fingerprint = serializers.CharField(source="pin", read_only=True)
    presented_fingerprint = serializers.CharField(source="presented", read_only=True)


class FingerprintSerializer(serializers.Serializer[Any]):
    fingerprint = serializers.CharField(max_length=200)


class ConfigurationSerializer(serializers.Serializer[Any]):
    configuration = serializers.CharField(trim_whitespace=False)


class MomentSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField(required=False, help_text="Now, if left out.")


class StateRecordSerializer(serializers.ModelSerializer[StateRecord]):
    fabric = serializers.IntegerField(source="fabric_id")
    device = serializers.IntegerField(source="device_id")
    change = serializers.IntegerField(source="change_id", allow_null=True)
    state = document_field(State, source="public_state")

    class Meta:
        model = StateRecord
        fields = ["id", "fabric", "device", "device_name", "at", "change", "state"]


class PartSerializer(serializers.Serializer[Any]):
    """A port or adapter is stored ready to send, which keeps a list of a thousand fast."""

    @staticmethod
    def rows(model: type[Adapter | Port]) -> QuerySet[Any]:
        return model.objects.annotate(in_fabric=F("device__fabric_id"), device_name=F("device__name"))

    def to_representation(self, part: Any) -> dict[str, Any]:
        own = {
            "id": part.id,
            "fabric": part.in_fabric,
            "device": part.device_id,
            "device_name": part.device_name,
        }
        return {**own, **part.document}


class PortSerializer(PartSerializer):
    """Only a port that its device has not reported can be altered."""

    device = VisibleRelation(queryset=Device.objects.all())
    name = serializers.CharField()
    kind = serializers.ChoiceField(ports.KINDS, required=False)
    mac = serializers.CharField(required=False, allow_null=True, allow_blank=True)
    description = serializers.CharField(required=False, allow_blank=True)
    speed_mbps = serializers.IntegerField(required=False, allow_null=True)
    members = serializers.ListField(child=serializers.CharField(), required=False)

    def to_representation(self, part: Any) -> dict[str, Any]:
        shown = super().to_representation(part)
        shown["present"], shown["entered"] = part.present, part.entered
        return shown


class _Part(BaseModel):
    id: int
    fabric: int
    device: int
    device_name: str


class AdapterRow(state.Adapter, _Part):
    """One card in a device."""


class PortRow(state.Port, _Part):
    """One port, as last read."""

    present: bool
    entered: bool


class LinkSerializer(RowSerializer):
    a = VisibleRelation(queryset=Port.objects.all())
    b = VisibleRelation(queryset=Port.objects.all())
    a_name = serializers.CharField(read_only=True)
    b_name = serializers.CharField(read_only=True)

    class Meta:
        model = Link
        fields = ["id", "fabric", "a", "b", "a_name", "b_name", "observed"]
        read_only_fields = ["fabric"]

    @staticmethod
    def rows() -> QuerySet[Any]:
        # With joins, counting the cables would look up both ends of every one.
        def name(end: str) -> Subquery:
            whole = Concat("device__name", Value(" "), "name", output_field=TextField())
            return Subquery(Port.objects.filter(pk=OuterRef(end)).order_by().values(whole=whole))

        return Link.objects.annotate(a_name=name("a"), b_name=name("b"))


@extend_schema_serializer(component_name="ProfileRow")
class ProfileSerializer(RowSerializer):
    """The domain validates the design's fields, so that the API and the pages refuse the same things."""

    preset = serializers.ChoiceField(
        list(PRESETS), write_only=True, required=False, help_text="Supplies the fields that are left out."
    )
    name = serializers.CharField(required=False)
    transport = serializers.ChoiceField(
        get_args(profile.Transport), source="document.transport", required=False
    )
    flow_control = serializers.ChoiceField(
        get_args(profile.FlowControl), source="document.flow_control", required=False
    )
    marking = serializers.ChoiceField(get_args(profile.Marking), source="document.marking", required=False)
    classes = serializers.ListField(
        child=document_field(profile.TrafficClass), source="document.classes", required=False
    )
    ecn = document_field(profile.EcnDesign, source="document.ecn", required=False, allow_null=True)
    watchdog = serializers.BooleanField(source="document.watchdog", required=False)
    headroom_kilobytes = serializers.IntegerField(
        source="document.headroom_kilobytes", required=False, allow_null=True
    )
    mtu = serializers.IntegerField(source="document.mtu", required=False)

    class Meta:
        model = Profile
        exclude = ["document"]
        read_only_fields = ["version"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        document: dict[str, Any] = attrs.pop("document", {})
        return attrs | document


@extend_schema_serializer(component_name="NetworkRow")
class NetworkSerializer(RowSerializer):
    subnets = serializers.ListField(child=document_field(intent.Subnet), required=False)
    add_switch_ports = serializers.BooleanField(
        write_only=True, default=True, help_text="Also add the switch ports that `ports` are cabled to."
    )

    class Meta:
        model = Network
        fields = "__all__"


class GrantSerializer(serializers.ModelSerializer[Grant]):
    user = serializers.PrimaryKeyRelatedField(
        queryset=User.objects.all(), pk_field=serializers.IntegerField()
    )
    fabric = VisibleRelation(
        source="fabric_id", queryset=Fabric.objects.all(), allow_null=True, help_text="Null for every fabric."
    )

    class Meta:
        model = Grant
        fields = ["id", "user", "role", "fabric"]
