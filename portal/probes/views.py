"""The processes of the installation, and the workers that serve each fabric."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.views.generic import TemplateView
from rest_framework import mixins, serializers

from core import processes
from core.access import Actor, Right
from core.api.base import ActorViewSet
from core.processes import Process
from core.views.base import Page
from inventory.models import Fabric


def _visible_processes(actor: Actor) -> QuerySet[Process]:
    """Host names are for admins of every fabric."""
    return processes.live() if actor.can(Right.ADMINISTER, None) else Process.objects.none()


def _with_workers(fabrics: Iterable[Any]) -> list[Fabric]:
    workers = Counter(
        group for groups in processes.live().values_list("groups", flat=True) for group in groups
    )
    counted = list(fabrics)
    for fabric in counted:
        fabric.workers = workers[fabric.worker_group]
    return counted


class Workers(Page, TemplateView):
    title = "Workers"
    template_name = "processes/workers.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            fabrics=_with_workers(self.actor.visible(Fabric.objects.all())),
            processes=_visible_processes(self.actor),
            scheduling=any(
                "scheduler" in roles for roles in processes.live().values_list("roles", flat=True)
            ),
            **context,
        )


class ProcessSerializer(serializers.ModelSerializer[Process]):
    roles = serializers.ListField(child=serializers.CharField())
    groups = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Process
        fields = ["id", "host", "pid", "roles", "groups", "version", "started_at"]


class ProcessViewSet(mixins.ListModelMixin, ActorViewSet):
    """The live processes. Only an admin of every fabric sees any."""

    queryset = Process.objects.all()
    serializer_class = ProcessSerializer

    def restrict(self, rows: QuerySet[Process]) -> QuerySet[Process]:
        return _visible_processes(self.actor)


class AssignmentSerializer(serializers.ModelSerializer[Fabric]):
    fabric = serializers.IntegerField(source="pk")
    workers = serializers.IntegerField(help_text="How many live workers serve the fabric.")

    class Meta:
        model = Fabric
        fields = ["fabric", "name", "worker_group", "workers"]


class AssignmentViewSet(mixins.ListModelMixin, ActorViewSet):
    """Each fabric's worker group. A fabric's own `worker_group` sets it."""

    queryset = Fabric.objects.all()
    serializer_class = AssignmentSerializer

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return _with_workers(super().paginate_queryset(queryset) or [])
