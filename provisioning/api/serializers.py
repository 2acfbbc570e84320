from typing import Any

from rest_framework import serializers

from core.api.base import VisibleRelation, document_field
from inventory.models import Device, Fabric
from lossless.intent import Intent
from lossless.wording import SETTING_LABELS
from provisioning.models import Change, Step, Target
from provisioning.preview import Preview


class StrictSerializer(serializers.Serializer[Any]):
    """A misspelt `scope` or `window_start` must not quietly become "everything" or "now"."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError({name: ["There is no such field."] for name in sorted(unknown)})
        return super().to_internal_value(data)


def _ids() -> serializers.ListField:
    return serializers.ListField(child=serializers.IntegerField(), required=False)


def _codes() -> serializers.ListField:
    help_text = "Codes from the preview's `acknowledgements`."
    return serializers.ListField(child=serializers.CharField(), required=False, help_text=help_text)


class ScopeSerializer(StrictSerializer):
    devices = _ids()
    ports = _ids()
    finding = serializers.IntegerField(required=False)


class ReasonSerializer(StrictSerializer):
    reason = serializers.CharField(required=False, allow_blank=True, max_length=2000)
    ticket = serializers.CharField(required=False, allow_blank=True, max_length=200)


def with_device_names(answers: dict[str, Any], *fields: str) -> dict[str, Any]:
    """A wizard's answers with the devices in some fields, which must be of its `fabric`, as their names."""
    for field in fields:
        if answers[field].fabric_id != answers["fabric"].pk:
            raise serializers.ValidationError({field: "Choose a device of this fabric."})
    return answers | {field: answers[field].name for field in fields}


class ProposalSerializer(ReasonSerializer):
    fabric = VisibleRelation(queryset=Fabric.objects.all())
    intent = document_field(
        Intent, required=False, allow_null=True, help_text="The current one, if left out."
    )
    scope = ScopeSerializer(required=False, allow_null=True, help_text="The whole fabric, if left out.")


class ApprovalSerializer(ReasonSerializer):
    digest = serializers.CharField(
        required=False, help_text="The change's `digest`, to prove which plan you saw."
    )
    acknowledge = _codes()


class WindowSerializer(StrictSerializer):
    window_start = serializers.DateTimeField(required=False, allow_null=True)
    window_end = serializers.DateTimeField(required=False, allow_null=True)
    acknowledge = _codes()


class ScriptSerializer(serializers.Serializer[Any]):
    device = serializers.IntegerField()
    undo = serializers.BooleanField(default=False)


class StepSerializer(serializers.ModelSerializer[Step]):
    device = serializers.IntegerField(source="target.device_id", allow_null=True)
    device_name = serializers.CharField(source="target.name")
    title = serializers.CharField(source="plan.title")
    kind = serializers.CharField(source="plan.kind")
    impact = serializers.CharField(source="plan.impact")
    evidence = serializers.CharField(source="plan.evidence")
    instructions = serializers.CharField(source="plan.instructions")
    ports = serializers.ListField(source="plan.ports", child=serializers.CharField())
    commands = serializers.ListField(child=serializers.CharField())
    undo = serializers.ListField(source="undo_commands", child=serializers.CharField())
    before = serializers.DictField(child=serializers.CharField())
    after = serializers.DictField(child=serializers.CharField())

    class Meta:
        model = Step
        exclude = ["id", "change", "target", "document", "in_doubt", "digest_before"]


class TargetSerializer(serializers.ModelSerializer[Target]):
    class Meta:
        model = Target
        fields = ["device", "name", "condition"]


class ChangeSummarySerializer(serializers.ModelSerializer[Change]):
    class Meta:
        model = Change
        exclude = ["base_intent", "intent", "preview_document", "own_revision", "approved_digest"]


class ChangeSerializer(serializers.ModelSerializer[Change]):
    intent = document_field(Intent, source="proposed_intent")
    preview = document_field(Preview, source="preview_document")
    devices = TargetSerializer(source="shown_targets", many=True)
    steps = StepSerializer(source="shown_steps", many=True)

    class Meta:
        model = Change
        exclude = ["base_intent", "preview_document", "own_revision", "approved_digest"]


class DeviceQuerySerializer(serializers.Serializer[Any]):
    device = VisibleRelation(queryset=Device.objects.all())


class AdoptionSerializer(StrictSerializer):
    device = VisibleRelation(queryset=Device.objects.all())
    setting = serializers.ChoiceField(list(SETTING_LABELS))
    ports = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Names. All where it differs, if left out."
    )
    adopted = serializers.BooleanField(default=True, help_text="False takes an adoption back.")


class DriftSerializer(serializers.Serializer[Any]):
    port = serializers.CharField()
    setting = serializers.CharField()
    intended = serializers.CharField()
    actual = serializers.CharField()
    adopted = serializers.BooleanField()
