from typing import Any

from django.db.models import Count
from django.urls import reverse

from core.access import Right
from core.views.base import DeletePage
from inventory import credentials
from inventory.filters import NamedFilter
from inventory.forms.credentials import CredentialForm
from inventory.models import Credential
from inventory.tables import CredentialTable
from inventory.views.base import FabricFormPage, FabricTablePage


class CredentialList(FabricTablePage):
    title = "Credentials"
    template_name = "inventory/credentials.html"
    queryset = (
        Credential.objects.defer("secrets")
        .select_related("stored_by")
        .annotate(devices=Count("endpoints__device", distinct=True))
        .order_by("name", "id")
    )
    table_class = CredentialTable
    filterset_class = NamedFilter
    shown_filters = ("q", "fabric")
    empty_text = "No credentials yet. A device needs one before it can be read."


class CredentialEdit(FabricFormPage):
    queryset = Credential.objects.all()
    template_name = "inventory/credential_edit.html"
    form_class = CredentialForm
    noun = "credential"
    listed_in = ("Credentials", "credentials")
    action = credentials.save

    def authorise(self) -> None:
        super().authorise()
        self.intro = "Secrets are stored encrypted and are never shown again. "
        if self.kwargs:
            self.actor.require(credentials.right_to_alter(self.actor, self.object), self.fabric.pk)
            self.intro += "One left empty keeps its stored value."

    def form_options(self) -> dict[str, Any]:
        return super().form_options() | {"may_refer": self.actor.can(Right.ADMINISTER, None)}

    def perform(self, form: CredentialForm) -> str:
        self.save(form.cleaned_data)
        if not self.fabric.devices.exists():
            return self.fabric.get_absolute_url()
        return reverse("credentials", query={"fabric": self.fabric.pk})


class CredentialDelete(DeletePage):
    queryset = Credential.objects.all()
    action = credentials.delete
    list_route = "credentials"
