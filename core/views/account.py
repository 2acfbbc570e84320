"""The signed-in user's own password and second factor."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.views.generic import TemplateView

from core import accounts
from core.forms.accounts import PasswordForm
from core.models import SecondFactor
from core.views.base import Crumbs, FormPage, Page


def shown_once(page: Page, template: str, **context: Any) -> HttpResponse:
    """A page with a new secret on it. A redirect would have to keep that in a session or a cookie."""
    response = render(page.request, template, {"view": page, **context})
    add_never_cache_headers(response)
    return response


class Account(Page, TemplateView):
    title = "Your account"
    template_name = "core/account.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        factor = SecondFactor.objects.filter(user=self.actor.user).first()
        return super().get_context_data(factor=factor, **context)


class _AccountForm(FormPage):
    def crumbs(self) -> Crumbs:
        return [("Your account", reverse("account"))]


class PasswordEdit(_AccountForm):
    title = "Change your password"
    form_class = PasswordForm
    submit_label = "Change password"

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.actor.user}

    def perform(self, form: PasswordForm) -> str:
        accounts.change_own_password(self.actor, form.cleaned_data["password"])
        update_session_auth_hash(self.request, form.user)
        messages.success(self.request, "Your password is changed, and your other sessions are signed out.")
        return reverse("account")
