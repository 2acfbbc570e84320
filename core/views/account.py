"""The signed-in user's own password and API tokens."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.views.generic import TemplateView
from knox.models import AuthToken

from core import accounts
from core.forms.accounts import PasswordForm, TokenForm
from core.views.base import ActionPage, Crumbs, FormPage, Page


class _Own(Page):
    def get_queryset(self) -> QuerySet[AuthToken]:
        tokens: QuerySet[AuthToken] = AuthToken.objects.filter(user=self.actor.user).order_by("-created")
        return tokens


class Account(_Own, TemplateView):
    title = "Your account"
    template_name = "core/account.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(tokens=self.get_queryset(), **context)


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


class TokenAdd(_AccountForm):
    title = "New API token"
    intro = "A token can do whatever your roles allow. For less, make a user with fewer roles."
    form_class = TokenForm
    submit_label = "Create token"

    def perform(self, form: TokenForm) -> HttpResponse:
        # No redirect, which would have to keep the token in a session or a cookie.
        _, text = accounts.create_token(self.actor, **form.cleaned_data)
        url = self.request.build_absolute_uri(reverse("api:fabric-list"))
        example = f"curl -H 'Authorization: Token {text}' {url}"
        response = render(self.request, "core/token.html", {"view": self, "token": text, "example": example})
        add_never_cache_headers(response)
        return response


class TokenRevoke(_Own, ActionPage):
    def back(self) -> str:
        return reverse("account")

    def perform(self) -> None:
        accounts.revoke_token(self.actor, self.object)
        messages.success(self.request, "The token is revoked.")
