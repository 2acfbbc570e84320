"""The signed-in user's own password and second factor."""

import base64
from typing import Any

import qrcode
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from django.views.generic import TemplateView
from qrcode.image.svg import SvgPathFillImage

from core import accounts, encryption, second_factors
from core.forms.accounts import EnrolForm, PasswordForm, ProofForm
from core.models import SecondFactor, User
from core.views.base import Crumbs, FormPage, Page

_OFFERED = "offered_secret"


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
    @property
    def user(self) -> User:
        assert self.actor.user is not None
        return self.actor.user

    def authorise(self) -> None:
        if not self.user.is_local:
            raise PermissionDenied("Your identity provider looks after your password and second factor.")

    def crumbs(self) -> Crumbs:
        return [("Your account", reverse("account"))]

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"actor": self.actor}


class PasswordEdit(_AccountForm):
    title = "Change your password"
    form_class = PasswordForm
    submit_label = "Change password"

    def perform(self, form: PasswordForm) -> str:
        accounts.change_own_password(self.actor, form.cleaned_data["password"])
        update_session_auth_hash(self.request, self.user)
        messages.success(self.request, "Your password is changed, and your other sessions are signed out.")
        return reverse("account")


@method_decorator(never_cache, name="dispatch")
class SecondFactorAdd(_AccountForm):
    title = "Set up an authenticator app"
    template_name = "core/second_factor.html"
    form_class = EnrolForm
    submit_label = "Turn on"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        request.session[_OFFERED] = encryption.encrypt(second_factors.new_secret())
        return super().get(request, *args, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if _OFFERED not in request.session:
            return redirect("account")
        return super().post(request, *args, **kwargs)

    @property
    def secret(self) -> str:
        return encryption.decrypt(self.request.session[_OFFERED])

    def picture(self) -> str:
        uri = second_factors.provisioning_uri(self.secret, self.user)
        drawn = qrcode.make(uri, image_factory=SvgPathFillImage).to_string()
        return f"data:image/svg+xml;base64,{base64.b64encode(drawn).decode()}"

    def perform(self, form: EnrolForm) -> HttpResponse:
        codes = second_factors.enrol(self.actor, self.secret, form.cleaned_data["code"])
        del self.request.session[_OFFERED]
        return shown_once(self, "core/recovery_codes.html", codes=codes)


class RecoveryCodesRenew(_AccountForm):
    title = "New recovery codes"
    intro = "The codes that you have now will stop working."
    form_class = ProofForm
    submit_label = "Make new codes"

    def perform(self, form: ProofForm) -> HttpResponse:
        return shown_once(
            self, "core/recovery_codes.html", codes=second_factors.renew_recovery_codes(self.actor)
        )


class SecondFactorRemove(_AccountForm):
    title = "Remove your authenticator app"
    intro = "Your password alone will then sign you in."
    form_class = ProofForm
    submit_label = "Remove"

    def perform(self, form: ProofForm) -> str:
        second_factors.remove_own(self.actor)
        messages.success(self.request, "Your authenticator app is removed.")
        return reverse("account")
