from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.access import Right
from core.api.base import ActorViewSet, ReadViewSet, RowSerializer, WriteViewSet
from telemetry.alerts import destinations
from telemetry.alerts.filters import DeliveryFilter, DestinationFilter
from telemetry.models import Delivery, Destination


class DestinationSerializer(RowSerializer):
    url = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        max_length=destinations.LONGEST_SECRET,
        help_text="Where Slack, Teams, PagerDuty and webhook messages are posted.",
    )
    secret = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        trim_whitespace=False,
        max_length=destinations.LONGEST_SECRET,
        help_text="The webhook's signing secret, PagerDuty's integration key, or the mail password.",
    )

    class Meta:
        model = Destination
        exclude = ["secrets", "seen_finding"]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = "__all__"


class _ForAdmins(ActorViewSet):
    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return self.actor.visible(rows, Right.ADMINISTER)


class DestinationViewSet(_ForAdmins, WriteViewSet):
    """Where alerts go. Only admins see them, and nobody sees their secrets."""

    queryset = Destination.objects.all()
    serializer_class = DestinationSerializer
    filterset_class = DestinationFilter
    save_action = destinations.save
    delete_action = destinations.delete

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: str) -> Response:
        """Queue a test message. Read the delivery again for its result."""
        delivery = destinations.send_test(self.actor, self.get_object())
        return Response(DeliverySerializer(delivery).data, status.HTTP_202_ACCEPTED)


class DeliveryViewSet(_ForAdmins, ReadViewSet):
    """What was sent to destinations, and what is waiting."""

    queryset = Delivery.objects.all()
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilter
