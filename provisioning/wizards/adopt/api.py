from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ActorViewSet, VisibleRelation, document_field
from core.api.bulk import MOST_ROWS
from inventory.models import Credential, Endpoint, Fabric
from lossless.adoption.proposal import Proposal
from lossless.adoption.review import Review
from lossless.collector import collector_paused
from lossless.intent import Intent
from provisioning.api.serializers import StrictSerializer
from provisioning.wizards.adopt import actions


class FoundDesignSerializer(serializers.Serializer[Any]):
    digest = serializers.CharField()
    proposal = document_field(Proposal)
    review = document_field(Review)


class AcceptDesignSerializer(StrictSerializer):
    digest = serializers.CharField(help_text="That of the proposal which you saw.")
    skip = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Networks to leave out."
    )
    plan_cables = serializers.BooleanField(default=True, help_text="Make the cables that are there the plan.")


class NeighbourOfferSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    name = serializers.CharField()
    address = serializers.CharField(help_text="As it advertises it, so not to be trusted.")
    heard_on = serializers.ListField(child=serializers.CharField())


class NeighbourPickSerializer(StrictSerializer):
    key = serializers.CharField()
    name = serializers.CharField(max_length=100, required=False)
    address = serializers.CharField(max_length=253, required=False, help_text="Never taken from the offer.")
    port = serializers.IntegerField(min_value=1, max_value=65_535, required=False)
    protocol = serializers.ChoiceField(Endpoint.Protocol.choices, required=False)
    credential = VisibleRelation(
        queryset=Credential.objects.all(), required=False, help_text="Without one, it is a plain record."
    )


class NeighbourPicksSerializer(StrictSerializer):
    neighbours = serializers.ListField(child=NeighbourPickSerializer(), min_length=1, max_length=MOST_ROWS)


class AddedNeighboursSerializer(serializers.Serializer[Any]):
    devices = serializers.ListField(child=serializers.IntegerField())


class FirstKeySerializer(StrictSerializer):
    device = serializers.IntegerField(min_value=0, max_value=2**63 - 1)
    fingerprint = serializers.CharField()


class FirstKeysSerializer(StrictSerializer):
    keys = serializers.ListField(child=FirstKeySerializer(), min_length=1, max_length=MOST_ROWS)


class AdoptionViewSet(ActorViewSet):
    """Adopting a running fabric, by the fabric's id."""

    queryset = Fabric.objects.all()
    serializer_class = FoundDesignSerializer
    filter_backends = ()

    @collector_paused()
    def retrieve(self, request: Request, pk: str) -> Response:
        """The design that the devices follow, the odd ones out, and what could not be read."""
        found = actions.find(self.get_object())
        parts = {"proposal": found.proposal, "review": found.review}
        return Response(
            {"digest": found.digest} | {name: each.model_dump(mode="json") for name, each in parts.items()}
        )

    @extend_schema(request=AcceptDesignSerializer, responses=Intent)
    @action(detail=True, methods=["post"])
    def accept(self, request: Request, pk: str) -> Response:
        """Add it to the intent. No device is touched."""
        intent = actions.accept(self.actor, self.get_object(), **self.validated(AcceptDesignSerializer))
        return Response(intent.model_dump(mode="json"))

    @extend_schema(request=None, responses={202: None})
    @action(detail=True, methods=["post"])
    def read(self, request: Request, pk: str) -> Response:
        """Test access to the devices that have not been read, and read the others again."""
        actions.read_all(self.actor, self.get_object())
        return Response(status=status.HTTP_202_ACCEPTED)

    @extend_schema(request=FirstKeysSerializer, responses={202: None})
    @action(detail=True, methods=["post"])
    def keys(self, request: Request, pk: str) -> Response:
        """Confirm the first keys of several devices, which are then read."""
        fabric, given = self.get_object(), self.validated(FirstKeysSerializer)["keys"]
        actions.confirm_keys(self.actor, fabric, {each["device"]: each["fingerprint"] for each in given})
        return Response(status=status.HTTP_202_ACCEPTED)

    @extend_schema(responses=NeighbourOfferSerializer(many=True))
    @action(detail=True)
    def neighbours(self, request: Request, pk: str) -> Response:
        """What LLDP hears and the inventory lacks."""
        page = self.paginate_queryset(actions.offers(self.get_object()))
        return self.get_paginated_response(NeighbourOfferSerializer(page, many=True).data)

    @extend_schema(request=NeighbourPicksSerializer, responses={201: AddedNeighboursSerializer})
    @neighbours.mapping.post
    def add_neighbours(self, request: Request, pk: str) -> Response:
        """Add some, and ask those with a credential for their keys."""
        fabric, picks = self.get_object(), self.validated(NeighbourPicksSerializer)["neighbours"]
        added = actions.add_neighbours(self.actor, fabric, picks)
        return Response({"devices": [each.pk for each in added]}, status=status.HTTP_201_CREATED)
