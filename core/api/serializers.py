from typing import Any

from knox.models import AuthToken
from rest_framework import serializers

from core.models import AuditRecord, Job, User


class UserSerializer(serializers.ModelSerializer[User]):
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False, max_length=500)

    class Meta:
        model = User
        fields = ["id", "username", "email", "is_active", "password"]
        extra_kwargs: dict[str, Any] = {"username": {"validators": []}}


class TokenSerializer(serializers.ModelSerializer[AuthToken]):
    id = serializers.CharField(source="digest", read_only=True)
    days = serializers.IntegerField(write_only=True, required=False, min_value=1, max_value=3650)
    token = serializers.CharField(read_only=True, required=False, help_text="Shown once, on creation.")

    class Meta:
        model = AuthToken
        fields = ["id", "created", "expiry", "days", "token"]
        read_only_fields = ["expiry"]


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


class VerdictSerializer(serializers.Serializer[Any]):
    intact = serializers.BooleanField()
    message = serializers.CharField()
