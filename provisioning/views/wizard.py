"""The provisioning wizard. It only composes a proposal, so leaving it halfway leaves nothing behind."""

import uuid
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from formtools.wizard.views import NamedUrlSessionWizardView, SessionWizardView

from core.access import Right
from core.errors import field_errors
from core.forms.base import add_errors
from core.views.base import Crumbs, Page
from inventory import intents
from inventory.forms.profiles import ProfileForm
from inventory.models import Fabric, Port
from inventory.views.base import fabric_crumbs, id_in_query
from lossless.intent import Intent
from lossless.presets import PRESETS
from lossless.profile import Profile
from provisioning import changes, idempotency
from provisioning.forms import KEEP, ProfileChoiceForm, ReasonForm, ScopeForm
from telemetry.models import Finding

STAGES = {"scope": "Scope", "profile": "Profile", "design": "Profile", "reason": "Reason"}


class DesignForm(ProfileForm):
    """A profile that must also suit the networks that it is for."""

    def __init__(self, *args: Any, intent: Intent, networks: list[str], editing: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._intent, self._networks, self._editing = intent, networks, editing

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        name = self.design.name
        if name != self._editing and any(profile.name == name for profile in self._intent.profiles):
            self.add_error("name", "The fabric has another profile of this name.")
            return
        try:
            with field_errors(skip=99):
                self.proposed = self._intent.applying(self.design, self._networks)
        except ValidationError as error:
            add_errors(self, error)


class Wizard(Page, NamedUrlSessionWizardView):
    queryset = Fabric.objects.all()
    title = "Plan a change"
    template_name = "provisioning/wizard.html"
    form_list = [
        ("scope", ScopeForm),
        ("profile", ProfileChoiceForm),
        ("design", DesignForm),
        ("reason", ReasonForm),
    ]
    condition_dict = {
        "scope": lambda wizard: not wizard.finding,
        "profile": lambda wizard: not wizard.finding,
        "design": lambda wizard: not wizard.finding and wizard.chosen_profile != KEEP,
    }

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.actor.require(Right.OPERATE, self.object.pk)
        if not self.object.networks.exists():
            return render(request, "provisioning/no_networks.html", {"view": self, "fabric": self.object})
        return super().dispatch(request, *args, **kwargs)

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object, "Changes", "changes")

    def get_prefix(self, request: HttpRequest, *args: Any, **kwargs: Any) -> str:
        return f"wizard_{kwargs['pk']}"

    def get_step_url(self, step: str) -> str:
        return reverse("wizard_step", args=[self.object.pk, step])

    def get(self, *args: Any, **kwargs: Any) -> Any:
        """The address without a step starts afresh. A step's own address keeps what was typed."""
        if kwargs.get("step") in self.steps.all and "key" in self.storage.extra_data:
            if unfilled := self._first_unfilled(kwargs["step"]):
                return redirect(self.get_step_url(unfilled))
            return super().get(*args, **kwargs)
        self.storage.reset()
        asked = {name: id_in_query(self.request, name) for name in ("device", "finding")}
        self.storage.extra_data = asked | {"key": uuid.uuid4().hex}
        return redirect(self.get_step_url(self.steps.first))

    def post(self, *args: Any, **kwargs: Any) -> Any:
        # After a double click or a new start in another tab, the form is for a wizard that is gone.
        step = self.request.POST.get(f"{self.prefix}-current_step")
        if "key" not in self.storage.extra_data or step not in self.steps.all:
            return redirect(
                self.storage.extra_data.get("finished") or reverse("wizard", args=[self.object.pk])
            )
        return super().post(*args, **kwargs)

    def _first_unfilled(self, before: str) -> str:
        earlier = self.steps.all[: self.steps.all.index(before)]
        return next((step for step in earlier if self.get_cleaned_data_for_step(step) is None), "")

    def render_goto_step(self, goto_step: str, **kwargs: Any) -> Any:
        """Going back keeps what was typed on this step, valid or not."""
        self.storage.set_step_data(self.steps.current, self.request.POST)
        return super().render_goto_step(goto_step, **kwargs)

    def process_step(self, form: Any) -> Any:
        if self.steps.current == "profile" and form.cleaned_data["profile"] != self.chosen_profile:
            self.storage.data[self.storage.step_data_key].pop("design", None)
        return super().process_step(form)

    @property
    def finding(self) -> Finding | None:
        finding_id = self.storage.extra_data.get("finding")
        return self.find(Finding.objects.filter(fabric=self.object), finding_id) if finding_id else None

    @cached_property
    def intent(self) -> Intent:
        return intents.current(self.object)

    @property
    def chosen_profile(self) -> str:
        return str((self.storage.get_step_data("profile") or {}).get("profile-profile", KEEP))

    def get_form_initial(self, step: str) -> dict[str, Any]:
        if step == "scope":
            networks = [network.name for network in self.intent.networks]
            return {"networks": networks, "devices": [self.storage.extra_data.get("device")]}
        return {"reason": f"Fix: {self.finding.summary}"[:2000]} if step == "reason" and self.finding else {}

    def get_form_kwargs(self, step: str) -> dict[str, Any]:
        if step != "design":
            return {} if step == "reason" else {"fabric": self.object}
        kind, _, name = self.chosen_profile.partition(":")
        own: dict[str, Profile] = {profile.name: profile for profile in self.intent.profiles}
        scope = self.storage.get_step_data("scope")
        return {
            "profile": (own if kind == "own" else PRESETS).get(name),
            "intent": self.intent,
            "networks": scope.getlist("scope-networks") if scope else [],
            "editing": name if kind == "own" else "",
        }

    def get_context_data(self, form: Any, **context: Any) -> dict[str, Any]:
        filled: dict[str, Any] = super().get_context_data(form=form, **context)
        return filled | {"stage": STAGES[self.steps.current], "finding": self.finding}

    def done(self, form_list: Any, form_dict: dict[str, Any], **_: Any) -> HttpResponse:
        intent = form_dict["design"].proposed if "design" in form_dict else None
        scope = (
            {"finding": self.finding.pk} if self.finding else self._scope(**form_dict["scope"].cleaned_data)
        )
        reason = form_dict["reason"]
        try:
            change = idempotency.once(
                self.actor,
                self.storage.extra_data.get("key", ""),
                "wizard",
                lambda: changes.propose(
                    self.actor, self.object, intent=intent, scope=scope, **reason.cleaned_data
                ),
            )
        except ValidationError as error:
            messages.error(self.request, " ".join(error.messages))
            return redirect("wizard", self.object.pk)
        self._finished = change.get_absolute_url()
        return redirect(change)

    def render_done(self, form: Any, **kwargs: Any) -> Any:
        # formtools would plan on the GET that follows a redirect, which any link could trigger.
        response = SessionWizardView.render_done(self, form, **kwargs)
        if finished := getattr(self, "_finished", ""):
            self.storage.extra_data = {"finished": finished}
        return response

    def _scope(self, networks: list[str], devices: list[int]) -> dict[str, Any]:
        if len(networks) == len(self.intent.networks):
            return {"devices": devices} if devices else {}
        ports = Port.objects.filter(networks__fabric=self.object, networks__name__in=networks)
        return {
            "ports": list(
                (ports.filter(device__in=devices) if devices else ports).values_list("pk", flat=True)
            )
        }
