from typing import Any

import django_tables2 as tables
from django import forms
from django.urls import reverse

from core.access import Right
from core.forms.base import fields_of
from core.tables import ButtonsColumn, FabricColumn
from core.templatetags.pages import badge
from core.views.base import DeletePage
from inventory import jump_hosts
from inventory.filters import NamedFilter
from inventory.models import Fabric, JumpHost
from inventory.views.base import FabricFormPage, FabricTablePage


class JumpHostTable(tables.Table):
    name = tables.Column()
    fabric = FabricColumn(order_by="fabric__name")
    address = tables.Column()
    port = tables.Column()
    credential = tables.Column(order_by="credential__name")
    pin = tables.Column("Status", empty_values=())
    buttons = ButtonsColumn("inventory/jump_host_buttons.html")

    def render_pin(self, record: JumpHost) -> str:
        if not record.pin:
            return badge("warning", "Key not confirmed")
        if record.presented not in ("", record.pin):
            return badge("critical", "Key has changed")
        return (
            badge("critical", "Login rejected") if record.login_rejected else badge("good", "Key confirmed")
        )


class JumpHostForm(forms.Form):
    def __init__(self, *args: Any, fabric: Fabric, row: JumpHost, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields |= fields_of(JumpHost, "name", "address", "port")
        self.fields["credential"] = forms.ModelChoiceField(
            fabric.credentials.filter(jump_host=None),
            empty_label="Choose one",
            help_text="The login for the jump host itself.",
        )
        self.fields |= fields_of(JumpHost, "pin", labels={"pin": "Host key fingerprint"})
        self.fields["pin"].help_text = (
            f"It presented {row.presented}. Enter that if ssh-keygen -l on the jump host shows the same."
            if row.presented not in ("", row.pin)
            else "As ssh-keygen -l shows it on the jump host. No credential is sent until this is filled in. "
            "To see which key it presents, test a device behind it and come back."
        )
        self.initial = forms.model_to_dict(row, list(self.fields))


class JumpHostList(FabricTablePage):
    title = "Jump hosts"
    template_name = "inventory/jump_hosts.html"
    queryset = JumpHost.objects.select_related("credential")
    table_class = JumpHostTable
    filterset_class = NamedFilter
    shown_filters = ("q", "fabric")
    empty_text = "No jump hosts. Devices are reached directly."

    def crumbs(self) -> list[tuple[str, str]]:
        return [("Credentials", reverse("credentials"))]


class JumpHostEdit(FabricFormPage):
    queryset = JumpHost.objects.all()
    form_class = JumpHostForm
    noun = "jump host"
    listed_in = ("Jump hosts", "jump_hosts")
    action = jump_hosts.save

    def authorise(self) -> None:
        self.actor.require(Right.ADMINISTER, self.fabric.pk)

    def perform(self, form: JumpHostForm) -> str:
        self.save(form.cleaned_data)
        return reverse("jump_hosts", query={"fabric": self.fabric.pk})


class JumpHostDelete(DeletePage):
    queryset = JumpHost.objects.all()
    action = jump_hosts.delete
    list_route = "jump_hosts"
