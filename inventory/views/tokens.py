"""API tokens. These pages are here because they name fabrics."""

from typing import Any

import django_tables2 as tables
from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import reverse

from core import tokens
from core.filters import TokenFilter
from core.models import Token
from core.tables import AgeColumn, ButtonsColumn
from core.templatetags.pages import badge, when
from core.views.account import shown_once
from core.views.base import ActionPage, Crumbs, FormPage, Page
from core.views.owned import OwnedTablePage
from inventory.models import Fabric


class TokenTable(tables.Table):
    name = tables.Column(empty_values=())
    user = tables.Column(accessor="user__username", verbose_name="User")
    writes = tables.Column("Access")
    fabric_ids = tables.Column("Fabrics", default="All of its user's", orderable=False)
    created = AgeColumn()
    expiry = tables.Column("Expires", default="Never")
    buttons = ButtonsColumn("core/token_buttons.html")

    def render_name(self, record: Token) -> str:
        return str(record)

    def render_writes(self, value: bool) -> str:
        return "Read and write" if value else "Read only"

    def render_fabric_ids(self, value: list[int]) -> str:
        return ", ".join(self.fabric_names.get(pk, f"#{pk}") for pk in value)

    def render_expiry(self, record: Any) -> str:
        return badge("warning", "Expired") if record.expired else when(record.expiry)


class TokenForm(forms.Form):
    name = forms.CharField(
        max_length=100, required=False, help_text="What will use it, such as “Prometheus”."
    )
    writes = forms.BooleanField(
        label="Allow writing",
        required=False,
        help_text="A pipeline needs this, even to plan. Otherwise it reads as a viewer, and alters nothing.",
    )
    fabrics = forms.ModelMultipleChoiceField(
        Fabric.objects.none(),
        label="Only these fabrics",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, it reaches every fabric that you do, now or later.",
    )
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        initial=90,
        min_value=1,
        max_value=tokens.MOST_DAYS,
        help_text="Leave empty for a token that never expires.",
    )


class _Tokens(Page):
    def get_queryset(self) -> QuerySet[Token]:
        return tokens.visible(self.actor)


class TokenList(_Tokens, OwnedTablePage):
    owner = "user"
    title = "API tokens"
    template_name = "core/tokens.html"
    table_class = TokenTable
    filterset_class = TokenFilter
    shown_filters = ("q",)
    empty_text = "No tokens yet. A script needs one to use the API."

    def get_table(self, **options: Any) -> TokenTable:
        table: TokenTable = super().get_table(**options)
        table.fabric_names = dict(self.actor.visible(Fabric.objects.all()).values_list("pk", "name"))
        return table


class TokenAdd(FormPage):
    title = "New API token"
    intro = "A token acts as you, within the limits set here. It never does more than your roles allow."
    form_class = TokenForm
    submit_label = "Create token"

    def crumbs(self) -> Crumbs:
        return [("API tokens", reverse("tokens"))]

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["fabrics"].queryset = self.actor.visible(Fabric.objects.all())
        return form

    def perform(self, form: TokenForm) -> HttpResponse:
        values = dict(form.cleaned_data)
        fabric_ids = [fabric.pk for fabric in values.pop("fabrics")] or None
        _, text = tokens.create(self.actor, fabric_ids=fabric_ids, **values)
        url = self.request.build_absolute_uri(reverse("api:fabric-list"))
        example = f"curl -H 'Authorization: Token {text}' {url}"
        pipeline = [
            f"export DROPLESS_URL={self.request.build_absolute_uri('/').rstrip('/')} DROPLESS_TOKEN={text}",
            "dropless plan fabric.yaml",
            "dropless apply fabric.yaml",
        ]
        return shown_once(
            self, "core/token.html", token=text, example=example, pipeline=values["writes"] and pipeline
        )


class TokenRevoke(_Tokens, ActionPage):
    def back(self) -> str:
        return reverse("tokens")

    def perform(self) -> None:
        tokens.revoke(self.actor, self.object)
        messages.success(self.request, "The token is revoked.")
