"""Page bases that know of fabrics, which `core` cannot."""

from functools import cached_property, partial
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.views import RedirectURLMixin
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse

from core.access import Right
from core.filters import show_by_name
from core.views.base import Crumbs, FormPage, TablePage
from inventory.models import Device, Fabric, Network, Port, StateRecord

# Filters that a link sets to an id, and that are shown by the row's name.
_NAMED_FILTERS: dict[str, tuple[str, type[Model]]] = {
    "device": ("Device", Device),
    "affects": ("On or affecting", Device),
    "cabled_to": ("Cabled to", Device),
    "source": ("From", Device),
    "port": ("Port", Port),
    "network": ("Network", Network),
}


def fabric_crumbs(fabric: Fabric, label: str = "", route: str = "") -> Crumbs:
    """The way down to a fabric, and from there to one of its lists."""
    crumbs = [("Fabrics", reverse("fabrics")), (fabric.name, fabric.get_absolute_url())]
    return [*crumbs, (label, reverse(route, query={"fabric": fabric.pk}))] if route else crumbs


def id_in_query(request: HttpRequest, name: str) -> int | None:
    """An id that a link carries. One that is malformed names nothing."""
    try:
        return forms.IntegerField(required=False).clean(request.GET.get(name))  # type: ignore[no-any-return]
    except forms.ValidationError:
        raise Http404 from None


class FabricTablePage(TablePage):
    """A list whose `fabric` filter is a menu. Tables read names from `request.fabric_names`."""

    shown_filters: tuple[str, ...] = ("fabric",)
    # Whether a row can belong to every fabric, so that the column matters even when there is just one.
    spans_fabrics = False

    @cached_property
    def fabric_names(self) -> dict[int, str]:
        return dict(self.actor.visible(Fabric.objects.all()).values_list("pk", "name"))

    @cached_property
    def chosen_fabric(self) -> Fabric | None:
        """The one that the filter names, with only its id and name. The list is then a tab of that fabric."""
        pk = getattr(self.filterset.form, "cleaned_data", {}).get("fabric")
        return Fabric(pk=pk, name=self.fabric_names[pk]) if pk in self.fabric_names else None

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.chosen_fabric) if self.chosen_fabric else []

    def get_table_kwargs(self) -> dict[str, Any]:
        options = super().get_table_kwargs()
        if len(self.fabric_names) == 1 and not self.spans_fabrics:
            options["exclude"] = ["fabric"]
        used = [name for name in self.filterset.filters if self.request.GET.get(name)]
        if self.chosen_fabric and used == ["fabric"]:
            options["empty_text"] = self.empty_text
        return options

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        vars(self.request)["fabric_names"] = self.fabric_names
        form = self.filterset.form
        form.fields["fabric"].label = form["fabric"].label = "Fabric"
        form.fields["fabric"].widget = forms.Select(choices=[("", "All"), *self.fabric_names.items()])
        for name, (label, model) in _NAMED_FILTERS.items():
            show_by_name(form, name, label, partial(self._name_of, model))
        chosen = getattr(form, "cleaned_data", {}).get("fabric")
        # With one fabric there is nothing to choose.
        if chosen is None and len(self.fabric_names) == 1:
            [chosen] = self.fabric_names
        return super().get_context_data(fabric_id=chosen if chosen in self.fabric_names else None, **context)

    def _name_of(self, model: type[Model], pk: int) -> str:
        if row := self.actor.visible(model._default_manager.filter(pk=pk)).first():
            return str(row)
        past = self.actor.visible(StateRecord.objects.filter(device_id=pk))
        name = model is Device and past.values_list("device_name", flat=True).first()
        return f"{name} (removed)" if name else f"#{pk}"


class FabricFormPage(RedirectURLMixin, FormPage):
    """Adds a row to the fabric that `?fabric=` names, asking which if need be, or edits the row `pk`.

    A wizard that sends somebody here gets them back with `?next=`.
    """

    noun: str
    # The label and route of the list that the row appears in.
    listed_in: tuple[str, str]
    # Called as action(actor, row, values).
    action: Any
    fabric: Fabric

    @property
    def row(self) -> Any:
        return self.object if self.kwargs else self.queryset.model()

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.title = self.title or (f"Edit {self.object}" if kwargs else f"Add a {self.noun}")
        if kwargs:
            self.fabric = self.object.fabric
        elif (fabric_id := id_in_query(request, "fabric")) is not None:
            self.fabric = self.find(Fabric, fabric_id)
        elif not self.actor.can_somewhere(Right.OPERATE):
            raise PermissionDenied("This needs the operator or admin role.")
        else:
            choices = self.actor.visible(Fabric.objects.all(), Right.OPERATE)
            if len(choices) != 1:
                context = {"title": self.title, "listed_in": self.listed_in, "fabrics": choices}
                return render(request, "inventory/choose_fabric.html", context)
            self.fabric = choices[0]
        return super().dispatch(request, *args, **kwargs)

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.fabric.pk)

    def crumbs(self) -> Crumbs:
        crumbs = fabric_crumbs(self.fabric, *self.listed_in)
        if self.kwargs and hasattr(self.object, "get_absolute_url"):
            crumbs.append((str(self.object), self.object.get_absolute_url()))
        return crumbs

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | self.form_options()

    def form_valid(self, form: Any) -> HttpResponse:
        reply, back = super().form_valid(form), self.get_redirect_url()
        return HttpResponseRedirect(back) if back and not form.errors else reply

    def form_options(self) -> dict[str, Any]:
        return {"fabric": self.fabric, "row": self.row}

    def save(self, values: dict[str, Any]) -> Any:
        owner = {} if self.kwargs else {"fabric": self.fabric}
        saved = type(self).action(self.actor, self.row, values | owner)
        messages.success(self.request, f"{'Saved' if self.kwargs else 'Added'} {saved}.")
        return saved
