from functools import cached_property
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from provisioning.forms import ReasonForm
from provisioning.models import Change
from provisioning.wizards.base import FabricWizard
from provisioning.wizards.s2d import composing, forms
from provisioning.wizards.s2d.site import PLATFORM, Site


class ClusterWizard(FabricWizard):
    title = "Build or extend a Storage Spaces Direct cluster's network"
    route = "s2d_wizard"
    address = "s2d"
    template_name = "provisioning/s2d/wizard.html"
    form_list = [
        ("cluster", forms.ClusterForm),
        ("design", forms.DesignForm),
        ("addresses", forms.AddressesForm),
        ("review", ReasonForm),
    ]
    stages = {"cluster": "Cluster", "design": "Design", "addresses": "Addresses", "review": "Review"}
    condition_dict = {"design": lambda wizard: wizard.builds}

    @cached_property
    def site(self) -> Site:
        return composing.site_of(self.object)

    @property
    def builds(self) -> bool:
        return (self.storage.get_step_data("cluster") or {}).get("cluster-task") in ("switched", "switchless")

    def obstacle(self) -> HttpResponse | None:
        if self.object.devices.filter(platform=PLATFORM, current__isnull=False)[1:].exists():
            return None
        return render(self.request, "provisioning/s2d/lacking.html", {"view": self, "fabric": self.object})

    def get_form_kwargs(self, step: str) -> dict[str, Any]:
        if step == "cluster":
            return {"fabric": self.object, "query": self.request.GET, "load_site": lambda: self.site}
        if step == "addresses":
            design = self.answered("design").answers if self.builds else {}
            return {"site": self.site, "start": self.answered("cluster"), "design": design}
        return {} if step == "review" else {"site": self.site}

    def process_step(self, form: Any) -> Any:
        if self.steps.current == "cluster":
            earlier = self.get_cleaned_data_for_step("cluster") or {}
            if any(form.cleaned_data[name] != earlier.get(name) for name in ("task", "hosts")):
                self.forget("addresses")
        return super().process_step(form)

    def get_context_data(self, form: Any, **context: Any) -> dict[str, Any]:
        if self.steps.current == "review":
            context["proposal"] = self.answered("addresses").proposal
        return super().get_context_data(form, **context)

    def propose(self, forms: dict[str, Any]) -> Change:
        answers = forms["addresses"].answers | forms["review"].cleaned_data
        return composing.propose(self.actor, fabric=self.object, **answers)
