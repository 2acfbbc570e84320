"""What every wizard builds on. A wizard only composes a proposal, so leaving it halfway leaves nothing behind."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Protocol

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from formtools.wizard.views import NamedUrlSessionWizardView, SessionWizardView

from core.access import Right
from core.errors import Conflict
from core.forms.base import add_errors
from core.views.base import Crumbs, Page
from inventory import intents
from inventory.models import Fabric
from inventory.views.base import fabric_crumbs
from lossless.intent import Intent
from provisioning import idempotency
from provisioning.models import Change


def refuse(where: str, message: str) -> NoReturn:
    """Turn down an answer, naming its field by a path such as `links.0.vlan`."""
    raise ValidationError({where: message})


class FabricWizard(Page, NamedUrlSessionWizardView):
    """Declare `title`, `route`, `address`, `form_list`, `stages` and `propose`. `self.object` is the fabric.

    A template of your own extends provisioning/wizard.html, in its blocks `intro` and `fields`.
    """

    queryset = Fabric.objects.all()
    template_name = "provisioning/wizard.html"
    # The name of the URL that starts it, given a fabric's id, and the part of that URL after `changes/`.
    route: ClassVar[str]
    address: ClassVar[str]
    # Each step's label in the list of steps. Neighbours may share one.
    stages: ClassVar[Mapping[str, str]]

    def propose(self, forms: dict[str, Any]) -> Change:
        """Call the function that the API calls too. `forms` holds the valid form of each step."""
        raise NotImplementedError

    def obstacle(self) -> HttpResponse | None:
        """A page that says what the fabric lacks, if the wizard cannot start."""
        return None

    def asked(self) -> dict[str, Any]:
        """What to keep of the starting address's query, in `self.storage.extra_data`."""
        return {}

    @classmethod
    def urls(cls) -> list[URLPattern]:
        view = cls.as_view(url_name=f"{cls.route}_step")
        return [
            path(f"changes/{cls.address}/<int:pk>/", view, name=cls.route),
            path(f"changes/{cls.address}/<int:pk>/<slug:step>/", view, name=f"{cls.route}_step"),
        ]

    @cached_property
    def intent(self) -> Intent:
        return intents.current(self.object)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.actor.require(Right.OPERATE, self.object.pk)
        return self.obstacle() or super().dispatch(request, *args, **kwargs)

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object, "Changes", "changes")

    def get_prefix(self, request: HttpRequest, *args: Any, **kwargs: Any) -> str:
        return f"{self.route}_{kwargs['pk']}"

    def get_form_list(self) -> Any:
        # formtools keeps the steps for a whole request, though starting afresh or answering alters them.
        self.__dict__.pop("_resolved_form_list", None)
        return super().get_form_list()

    def get_step_url(self, step: str) -> str:
        return reverse(f"{self.route}_step", args=[self.object.pk, step])

    def get(self, *args: Any, **kwargs: Any) -> Any:
        """The address without a step starts afresh. A step's own address keeps what was typed."""
        if kwargs.get("step") in self.steps.all and "key" in self.storage.extra_data:
            return self._to_unfilled(kwargs["step"]) or super().get(*args, **kwargs)
        self.storage.reset()
        self.storage.extra_data = self.asked() | {"key": uuid.uuid4().hex}
        return redirect(self.get_step_url(self.steps.first))

    def post(self, *args: Any, **kwargs: Any) -> Any:
        # After a double click or a new start in another tab, the form is for a wizard that is gone.
        step = self.request.POST.get(f"{self.prefix}-current_step", "")
        if "key" not in self.storage.extra_data or step not in self.steps.all:
            return redirect(
                self.storage.extra_data.get("finished") or reverse(self.route, args=[self.object.pk])
            )
        return self._to_unfilled(step) or super().post(*args, **kwargs)

    def _to_unfilled(self, before: str) -> HttpResponse | None:
        """A step's form may rely on the answers to every earlier step."""
        for step in self.steps.all[: self.steps.all.index(before)]:
            if self.get_cleaned_data_for_step(step) is None:
                return redirect(self.get_step_url(step))
        return None

    def render_goto_step(self, goto_step: str, **kwargs: Any) -> Any:
        """Going back keeps what was typed on this step, valid or not."""
        self.storage.set_step_data(self.steps.current, self.request.POST)
        return super().render_goto_step(goto_step, **kwargs)

    def answered(self, step: str) -> Any:
        """An earlier step's form, which has been found to be valid."""
        form = self.get_form(step, self.storage.get_step_data(step))
        form.full_clean()
        return form

    def forget(self, *steps: str) -> None:
        """Drop what was typed on later steps, when an earlier answer that shaped them has changed."""
        for step in steps:
            self.storage.data[self.storage.step_data_key].pop(step, None)

    def get_context_data(self, form: Any, **context: Any) -> dict[str, Any]:
        filled: dict[str, Any] = super().get_context_data(form=form, **context)
        stages = list(dict.fromkeys(self.stages.values()))
        stage = self.stages[self.steps.current]
        return filled | {"stage": stage, "stages": stages, "stages_done": stages[: stages.index(stage)]}

    def done(self, form_list: Any, form_dict: dict[str, Any], **_: Any) -> HttpResponse:
        key = self.storage.extra_data.get("key", "")
        return redirect(idempotency.once(self.actor, key, self.route, lambda: self.propose(form_dict)))

    def render_done(self, form: Any, **kwargs: Any) -> Any:
        try:
            # formtools would plan on the GET that follows a redirect, which any link could trigger.
            response = SessionWizardView.render_done(self, form, **kwargs)
        except ValidationError as error:
            add_errors(form, error)
            return self.render(form)
        except Conflict as error:
            form.add_error(None, str(error))
            return self.render(form)
        if "key" not in self.storage.extra_data:
            self.storage.extra_data = {"finished": response.url}
        return response


class StartPage(Protocol):
    """Where a wizard starts. `route` names a URL that takes a fabric's id."""

    title: Any
    route: ClassVar[str]

    @classmethod
    def urls(cls) -> list[URLPattern]: ...


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A wizard's place in the menu and in the URLs."""

    page: type[StartPage]
    # What it is for, in a sentence or two, and a lucide icon's name.
    summary: str
    icon: str
    # View sets by their prefix under /api/v1/, such as "wizards/attach".
    api: Mapping[str, Any] = field(default_factory=dict)
    # Its pages other than the wizard's own.
    urls: Sequence[URLPattern] = ()
    # For a fabric that has a cluster of one of these kinds: the label of a tab, and the name of its URL.
    cluster_pages: Mapping[str, tuple[str, str]] = field(default_factory=dict)
