from typing import Any

from rest_framework import serializers

from core.models import AuditRecord, Job


class JobSerializer(serializers.ModelSerializer[Job]):
    fabric = serializers.IntegerField(source="fabric_id")
    subject = serializers.IntegerField(source="subject_id")

    class Meta:
        model = Job
        exclude = ["fabric_id", "subject_id", "announced_at"]


class AuditRecordSerializer(serializers.ModelSerializer[AuditRecord]):
    fabric = serializers.IntegerField(source="fabric_id", allow_null=True)
    device = serializers.IntegerField(source="device_id", allow_null=True)
    change = serializers.IntegerField(source="change_id", allow_null=True)

    class Meta:
        model = AuditRecord
        exclude = ["fabric_id", "device_id", "change_id"]


class ExportSerializer(serializers.Serializer[Any]):
    type = serializers.ChoiceField(["csv", "json"], default="csv")


class AuditVerdictSerializer(serializers.Serializer[Any]):
    intact = serializers.BooleanField()
    message = serializers.CharField()
