from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core.views.base import Crumbs, DeletePage, DetailPage
from inventory import designs
from inventory.filters import NamedFilter
from inventory.forms import ProfileForm
from inventory.models import Profile
from inventory.tables import ProfileTable
from inventory.views.base import FabricFormPage, FabricTablePage, fabric_crumbs
from lossless.history import profile_facts
from lossless.presets import PRESETS


class ProfileList(FabricTablePage):
    title = "Profiles"
    template_name = "inventory/profiles.html"
    queryset = Profile.objects.annotate(network_count=Count("networks")).order_by("name", "id")
    table_class = ProfileTable
    filterset_class = NamedFilter
    shown_filters = ("q", "fabric")
    empty_text = "No profiles yet. Add one, starting from a preset."


class ProfileDetail(DetailPage):
    queryset = Profile.objects.select_related("fabric")
    template_name = "inventory/profile.html"

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object.fabric, "Profiles", "profiles")

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(facts=profile_facts(self.object.design), **context)


class ProfileEdit(FabricFormPage):
    intro = "Saving touches no device. Ports that differ become findings, which a change can then fix."
    queryset = Profile.objects.all()
    form_class = ProfileForm
    noun = "profile"
    listed_in = ("Profiles", "profiles")
    action = designs.save_profile

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if kwargs or request.GET.get("preset") in PRESETS:
            return super().get(request, *args, **kwargs)
        presets = [(key, preset.name, profile_facts(preset)) for key, preset in PRESETS.items()]
        return render(request, "inventory/presets.html", {"view": self, "presets": presets})

    def form_options(self) -> dict[str, Any]:
        return {
            "profile": self.object.design if self.kwargs else PRESETS.get(self.request.GET.get("preset", ""))
        }

    def perform(self, form: ProfileForm) -> str:
        return str(self.save(form.document).get_absolute_url())


class ProfileDelete(DeletePage):
    queryset = Profile.objects.all()
    action = designs.delete_profile
    list_route = "profiles"
