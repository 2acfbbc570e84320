from typing import Any, get_args

from rest_framework import serializers

from core.api.base import VisibleRelation
from inventory.models import Device, Fabric
from provisioning.api.serializers import ReasonSerializer, StrictSerializer
from provisioning.api.views import WizardViewSet
from provisioning.wizards.s2d import composing
from provisioning.wizards.s2d.site import DESIGNS

_FOR_A_NEW_CLUSTER = ("layout", "profile", "mtu", "vlans")


class ClusterAddressSerializer(StrictSerializer):
    host = VisibleRelation(queryset=Device.objects.all())
    port = serializers.CharField(
        max_length=100,
        required=False,
        help_text="Its name. A node that is the same as the others needs none.",
    )
    address = serializers.CharField(max_length=100, help_text="With a prefix length or a dotted mask.")


class ClusterSerializer(ReasonSerializer):
    fabric = VisibleRelation(queryset=Fabric.objects.all())
    cluster = serializers.CharField(max_length=40, help_text="The name under which the cluster is recorded.")
    same_as_others = serializers.BooleanField(default=False, help_text="Add nodes to networks that exist.")
    addresses = serializers.ListField(child=ClusterAddressSerializer(), min_length=1, max_length=128)
    layout = serializers.ChoiceField(get_args(composing.Layout), required=False)
    profile = serializers.CharField(
        required=False, help_text=f"A profile's name, or one of: {', '.join(DESIGNS)}."
    )
    mtu = serializers.IntegerField(min_value=1280, max_value=9198, required=False)
    vlans = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=4094),
        min_length=1,
        max_length=composing.MOST_SIDES,
        required=False,
        help_text="One for each side, in the order that their subnets first appear.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name in _FOR_A_NEW_CLUSTER:
            if attrs["same_as_others"] and name in attrs:
                raise serializers.ValidationError({name: "Leave this out: it comes from the other nodes."})
        if any(each["host"].fabric_id != attrs["fabric"].pk for each in attrs["addresses"]):
            raise serializers.ValidationError({"addresses": "Choose hosts of this fabric."})
        named = (each | {"host": each["host"].name} for each in attrs["addresses"])
        return attrs | {"addresses": [composing.NodePort(**each) for each in named]}


class ClusterViewSet(WizardViewSet):
    serializer_class = ClusterSerializer
    action_function = composing.propose
