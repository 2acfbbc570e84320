"""The wizard that gives existing networks a profile."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from core.errors import field_errors
from core.forms.base import add_errors
from inventory.forms.profiles import ProfileForm
from inventory.models import Device, Port
from inventory.views.base import id_in_query
from lossless.intent import Intent
from lossless.presets import PRESETS
from lossless.profile import Profile
from provisioning import changes
from provisioning.forms import KEEP, ProfileChoiceForm, ReasonForm, ScopeForm
from provisioning.models import Change
from provisioning.wizards.base import FabricWizard
from telemetry.models import Finding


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


class Wizard(FabricWizard):
    title = "Plan a change"
    route = "wizard"
    address = "new"
    stages = {"scope": "Scope", "profile": "Profile", "design": "Profile", "reason": "Reason"}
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

    def obstacle(self) -> HttpResponse | None:
        if self.object.networks.exists():
            return None
        return render(self.request, "provisioning/no_networks.html", {"view": self, "fabric": self.object})

    def asked(self) -> dict[str, Any]:
        return {name: id_in_query(self.request, name) for name in ("device", "finding", "profile")}

    def process_step(self, form: Any) -> Any:
        if self.steps.current == "profile" and form.cleaned_data["profile"] != self.chosen_profile:
            self.forget("design")
        return super().process_step(form)

    @property
    def finding(self) -> Finding | None:
        finding_id = self.storage.extra_data.get("finding")
        return self.find(Finding.objects.filter(fabric=self.object), finding_id) if finding_id else None

    @property
    def chosen_profile(self) -> str:
        return str((self.storage.get_step_data("profile") or {}).get("profile-profile", KEEP))

    def get_form_initial(self, step: str) -> dict[str, Any]:
        asked = self.object.profiles.filter(pk=self.storage.extra_data.get("profile")).first()
        if step == "profile" and asked:
            return {"profile": f"own:{asked.name}"}
        if step == "scope":
            networks = list((asked or self.object).networks.values_list("name", flat=True))
            return {"networks": networks, "devices": [self.storage.extra_data.get("device")]}
        return {"reason": f"Fix: {self.finding.summary}"[:2000]} if step == "reason" and self.finding else {}

    def get_form_kwargs(self, step: str) -> dict[str, Any]:
        if step == "scope":
            return {"fabric": self.object, "query": self.request.GET}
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
        return super().get_context_data(form, **context) | {"finding": self.finding}

    def propose(self, forms: dict[str, Any]) -> Change:
        intent = forms["design"].proposed if "design" in forms else None
        scope = {"finding": self.finding.pk} if self.finding else self._scope(**forms["scope"].cleaned_data)
        return changes.propose(
            self.actor, self.object, intent=intent, scope=scope, **forms["reason"].cleaned_data
        )

    def _scope(self, networks: list[str], devices: QuerySet[Device]) -> dict[str, Any]:
        if len(networks) == len(self.intent.networks):
            return {"devices": [each.pk for each in devices]} if devices else {}
        ports = Port.objects.filter(networks__fabric=self.object, networks__name__in=networks)
        return {
            "ports": list(
                (ports.filter(device__in=devices) if devices else ports).values_list("pk", flat=True)
            )
        }
