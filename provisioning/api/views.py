from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from core.api.base import ActorViewSet, ReadViewSet
from inventory import intents
from inventory.models import Device
from lossless.collector import collector_paused
from provisioning import changes, drift, idempotency, scripts
from provisioning.api import serializers
from provisioning.filters import ChangeFilter
from provisioning.models import Change

View = TypeVar("View", bound=Callable[..., Any])

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location="header",
    description="Repeating a request with its key returns the same change.",
)


def _acts(request: Any = None, code: int = status.HTTP_200_OK) -> Callable[[View], View]:
    return extend_schema(
        request=request, parameters=[IDEMPOTENCY_KEY], responses={code: serializers.ChangeSerializer}
    )


class ActingViewSet(ActorViewSet):
    # Answers with the change that an action gave. A docstring here would be inherited into the schema.

    queryset = Change.objects.all()

    @collector_paused()
    def _shown(self, change_id: int, code: int = status.HTTP_200_OK) -> Response:
        change = get_object_or_404(self.get_queryset(), pk=change_id)
        return Response(serializers.ChangeSerializer(change).data, status=code)

    def _once(self, act: Callable[[], Change], code: int = status.HTTP_200_OK) -> Response:
        request = self.request
        key = request.headers.get("Idempotency-Key", "")
        return self._shown(idempotency.once(self.actor, key, [request.path, request.data], act).pk, code)


class WizardViewSet(ActingViewSet):
    # Declare `serializer_class`, a ReasonSerializer with `fabric` and the answers, and `action_function`.

    # Called as action_function(actor, **answers), as the wizard's last page calls it.
    action_function: ClassVar[Any]

    @extend_schema(
        parameters=[IDEMPOTENCY_KEY], responses={status.HTTP_201_CREATED: serializers.ChangeSerializer}
    )
    def create(self, request: Request) -> Response:
        """Plan a change from the wizard's answers. Poll it until its status is no longer `planning`."""
        answers: Any = self.serializer_class
        return self._once(
            lambda: type(self).action_function(self.actor, **self.validated(answers)), status.HTTP_201_CREATED
        )


class ChangeViewSet(ActingViewSet, ReadViewSet):
    filterset_class = ChangeFilter

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        return rows.defer(*Change.BULKY) if self.action in ("list", "script") else rows

    def get_serializer_class(self) -> type[BaseSerializer[Any]]:
        return serializers.ChangeSummarySerializer if self.action == "list" else serializers.ChangeSerializer

    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return self._shown(kwargs["pk"])

    @_acts(serializers.ProposalSerializer, status.HTTP_201_CREATED)
    def create(self, request: Request) -> Response:
        """Plan a change. Poll it until its status is no longer `planning`."""

        def propose() -> Change:
            values = self.validated(serializers.ProposalSerializer)
            if values.get("intent") is not None:
                values["intent"] = intents.parse(values["fabric"], values["intent"], field="intent")
            return changes.propose(self.actor, **values)

        return self._once(propose, status.HTTP_201_CREATED)

    @_acts(serializers.ApprovalSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        change, values = self.get_object(), self.validated(serializers.ApprovalSerializer)
        return self._once(lambda: changes.approve(self.actor, change, **values))

    @_acts(serializers.WindowSerializer, status.HTTP_202_ACCEPTED)
    @action(detail=True, methods=["post"])
    def apply(self, request: Request, pk: str) -> Response:
        """Run now, or in a window. On a `no_change`, make its intent the current one."""
        change, values = self.get_object(), self.validated(serializers.WindowSerializer)
        return self._once(lambda: changes.apply(self.actor, change, **values), status.HTTP_202_ACCEPTED)

    @_acts()
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        return self._once(lambda: changes.cancel(self.actor, self.get_object()))

    @_acts(code=status.HTTP_202_ACCEPTED)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Carry on with a `waiting`, `interrupted` or `partly_applied` change."""
        return self._once(lambda: changes.resume(self.actor, self.get_object()), status.HTTP_202_ACCEPTED)

    @_acts(code=status.HTTP_202_ACCEPTED)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: str) -> Response:
        """Run the previewed undo of a `waiting`, `interrupted` or `partly_applied` change."""
        return self._once(lambda: changes.undo(self.actor, self.get_object()), status.HTTP_202_ACCEPTED)

    @_acts(serializers.ReasonSerializer, status.HTTP_201_CREATED)
    @action(detail=True, methods=["post"])
    def revert(self, request: Request, pk: str) -> Response:
        """Plan a new change that puts this one back."""
        change, values = self.get_object(), self.validated(serializers.ReasonSerializer)
        return self._once(lambda: changes.revert(self.actor, change, **values), status.HTTP_201_CREATED)

    @_acts(code=status.HTTP_201_CREATED)
    @action(detail=True, methods=["post"], url_path="plan-again")
    def plan_again(self, request: Request, pk: str) -> Response:
        """Propose the same thing as a new change, for instance after this one went stale."""
        return self._once(lambda: changes.plan_again(self.actor, self.get_object()), status.HTTP_201_CREATED)

    @extend_schema(
        parameters=[serializers.ScriptSerializer], responses={(200, "text/plain"): OpenApiTypes.STR}
    )
    @action(detail=True, filter_backends=[])
    def script(self, request: Request, pk: str) -> HttpResponse:
        """One device's commands, or their undo, to enter by hand."""
        asked = self.validated(serializers.ScriptSerializer, request.query_params)
        return scripts.download(
            get_object_or_404(self.get_object().targets, device=asked["device"]), undo=asked["undo"]
        )


class DriftViewSet(ActorViewSet):
    queryset = Device.objects.all()
    serializer_class = serializers.DriftSerializer
    filter_backends = ()

    def _rows(self, device: Device) -> Response:
        page = self.paginate_queryset(drift.of_device(device))
        return self.get_paginated_response(serializers.DriftSerializer(page, many=True).data)

    @extend_schema(parameters=[serializers.DeviceQuerySerializer])
    def list(self, request: Request) -> Response:
        """Where a device differs from its profiles. A change scoped to the device restores them."""
        return self._rows(self.validated(serializers.DeviceQuerySerializer, request.query_params)["device"])

    @extend_schema(request=serializers.AdoptionSerializer, responses=serializers.DriftSerializer(many=True))
    @action(detail=False, methods=["post"])
    def adopt(self, request: Request) -> Response:
        """Accept a setting's present value. This revises the intent and touches no device."""
        values = self.validated(serializers.AdoptionSerializer)
        drift.adopt(self.actor, **values)
        return self._rows(values["device"])
