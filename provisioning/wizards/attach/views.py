from functools import cached_property
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from core.views.base import Crumbs, DetailPage
from inventory import snapshots
from inventory.models import Fabric
from inventory.views.base import fabric_crumbs
from lossless.snapshot import Snapshot
from lossless.storage import PROTOCOL_LABELS, is_nvme
from provisioning.forms import ReasonForm
from provisioning.models import Change
from provisioning.wizards.attach import composing, forms, paths, review
from provisioning.wizards.attach.offers import Ends
from provisioning.wizards.base import FabricWizard

_STEPS = ("ends", "protocol", "design", "paths")


class AttachWizard(FabricWizard):
    title = "Attach a host to a target"
    route = "attach_wizard"
    address = "attach"
    template_name = "provisioning/attach/wizard.html"
    form_list = [
        ("ends", forms.EndsForm),
        ("protocol", forms.ProtocolForm),
        ("design", forms.DesignForm),
        ("paths", forms.PathsForm),
        ("review", ReasonForm),
    ]
    stages = {
        "ends": "Ends",
        "protocol": "Protocol",
        "design": "Design",
        "paths": "Paths",
        "review": "Review",
    }

    @cached_property
    def snapshot(self) -> Snapshot:
        return snapshots.snapshot_of(self.object)

    def obstacle(self) -> HttpResponse | None:
        lacking = [role for role in ("host", "target") if not forms.read_as(self.object, role).exists()]
        context = {"view": self, "fabric": self.object, "lacking": lacking}
        return render(self.request, "provisioning/attach/lacking.html", context) if lacking else None

    def get_form_kwargs(self, step: str) -> dict[str, Any]:
        if step in ("ends", "review"):
            return {"fabric": self.object, "query": self.request.GET} if step == "ends" else {}
        chosen = self.answered("ends").ends
        options: dict[str, Any] = {"ends": Ends(self.snapshot, chosen.host, chosen.target)}
        if step == "design":
            options["protocol"] = self.answered("protocol").cleaned_data["protocol"]
        elif step == "paths":
            design = self.answered("design")
            options |= {"answers": design.answers, "design": design.design}
        return options

    def process_step(self, form: Any) -> Any:
        step = self.steps.current
        if step in _STEPS[:2] and form.cleaned_data != self.get_cleaned_data_for_step(step):
            self.forget(*_STEPS[_STEPS.index(step) + 1 :])
        return super().process_step(form)

    def get_context_data(self, form: Any, **context: Any) -> dict[str, Any]:
        if self.steps.current == "review":
            proposal = self.answered("paths").proposal
            protocol = proposal.answers.protocol
            context |= {
                "proposal": proposal,
                "protocol": PROTOCOL_LABELS[protocol],
                "name_kind": "NQN" if is_nvme(protocol) else "IQN",
                "comparisons": list(review.comparisons(proposal)),
                "by_hand": review.by_hand(proposal),
                "cautions": review.cautions(proposal),
            }
        return super().get_context_data(form, **context)

    def propose(self, forms: dict[str, Any]) -> Change:
        answers = vars(forms["paths"].proposal.answers)
        return composing.attach(self.actor, self.object, **answers, **forms["review"].cleaned_data)


class Attachments(DetailPage):
    queryset = Fabric.objects.all()
    title = "Attachments"
    template_name = "provisioning/attach/attachments.html"
    A_PAGE = 20

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        found = paths.listed(self.object)
        if text := self.request.GET.get("q", "").strip().casefold():
            found = tuple(each for each in found if text in each.name.casefold())
        page = Paginator(found, self.A_PAGE).get_page(self.request.GET.get("page"))
        statuses = list(paths.statuses(self.object, list(page)))
        return super().get_context_data(page=page, attachments=statuses, **context)
