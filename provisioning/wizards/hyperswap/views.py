from functools import cached_property
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from core.views.base import Crumbs, DetailPage
from drivers.platforms.flashsystem.model import PLATFORM
from inventory import snapshots
from inventory.models import Fabric
from inventory.views.base import fabric_crumbs
from lossless.snapshot import Snapshot
from provisioning.forms import ReasonForm
from provisioning.models import Change
from provisioning.wizards.base import FabricWizard
from provisioning.wizards.hyperswap import composing, forms
from provisioning.wizards.hyperswap.enclosures import enclosures_in
from provisioning.wizards.hyperswap.progress import progress_in


class HyperSwapWizard(FabricWizard):
    title = "Build FlashSystem HyperSwap"
    route = "hyperswap_wizard"
    address = "hyperswap"
    template_name = "provisioning/hyperswap/wizard.html"
    form_list = [
        ("enclosures", forms.EnclosuresForm),
        ("links", forms.LinksForm),
        ("sites", forms.SitesForm),
        ("review", ReasonForm),
    ]
    stages = {"enclosures": "Enclosures", "links": "Links", "sites": "Sites", "review": "Review"}

    @cached_property
    def snapshot(self) -> Snapshot:
        return snapshots.snapshot_of(self.object)

    @cached_property
    def arrays(self) -> Snapshot:
        return snapshots.part_of(self.object, platform=PLATFORM)

    def obstacle(self) -> HttpResponse | None:
        if len(enclosures_in(self.arrays)) >= 2:
            return None
        return render(
            self.request, "provisioning/hyperswap/lacking.html", {"view": self, "fabric": self.object}
        )

    def get_form_kwargs(self, step: str) -> dict[str, Any]:
        if step == "enclosures":
            return {"arrays": self.arrays, "load_fabric": lambda: self.snapshot}
        return {} if step == "review" else {"pair": self.answered("enclosures").pair}

    def get_context_data(self, form: Any, **context: Any) -> dict[str, Any]:
        if self.steps.current == "review":
            context |= self.answered("sites").cleaned_data | {"proposal": self.answered("links").proposal}
        return super().get_context_data(form, **context)

    def propose(self, forms: dict[str, Any]) -> Change:
        return composing.build(
            self.actor,
            self.object,
            **forms["enclosures"].cleaned_data,
            links=forms["links"].links,
            priority=forms["links"].cleaned_data["priority"],
            **forms["sites"].cleaned_data,
            **forms["review"].cleaned_data,
        )


class Progress(DetailPage):
    queryset = Fabric.objects.all()
    title = "HyperSwap"
    template_name = "provisioning/hyperswap/progress.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            systems=progress_in(snapshots.part_of(self.object, platform=PLATFORM)),
            cluster_pages=[(self.title, "hyperswap")],
            **context,
        )

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object)
