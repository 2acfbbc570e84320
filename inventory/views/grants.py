from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.urls import reverse

from core import accounts
from core.access import Right
from core.models import Grant
from core.views.base import Crumbs, DeletePage, FormPage, Page
from core.views.owned import OwnedTablePage
from inventory.filters import GrantFilter
from inventory.forms.fabrics import GrantForm
from inventory.models import Fabric
from inventory.tables import GrantTable
from inventory.views.base import FabricTablePage, id_in_query


class _Grants(Page):
    def get_queryset(self) -> QuerySet[Grant]:
        return accounts.visible_grants(self.actor)


class GrantList(_Grants, OwnedTablePage, FabricTablePage):
    owner = "user"
    title = "Roles"
    template_name = "inventory/grants.html"
    table_class = GrantTable
    filterset_class = GrantFilter
    shown_filters = ("fabric", "role")
    spans_fabrics = True


class GrantAdd(FormPage):
    title = "Grant a role"
    form_class = GrantForm
    submit_label = "Grant role"

    def authorise(self) -> None:
        if not self.actor.can_somewhere(Right.ADMINISTER):
            raise PermissionDenied("This needs the admin role.")

    def crumbs(self) -> Crumbs:
        return [("Roles", reverse("grants"))]

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {
            "initial": {name: id_in_query(self.request, name) for name in ("user", "fabric")},
            "fabrics": list(self.actor.visible(Fabric.objects.all(), Right.ADMINISTER)),
            "everywhere": self.actor.can(Right.ADMINISTER, None),
        }

    def perform(self, form: GrantForm) -> str:
        given = form.cleaned_data
        granted = accounts.grant(self.actor, given["user"], given["role"], given["fabric"])
        messages.success(self.request, f"Added {granted}.")
        return reverse("grants")


class GrantRevoke(_Grants, DeletePage):
    action = accounts.revoke
    list_route = "grants"
