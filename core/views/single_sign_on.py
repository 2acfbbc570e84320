"""Signing in through an OpenID Connect provider. allauth speaks the protocol, and keeps no accounts."""

import logging
from datetime import timedelta
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.openid_connect import views as protocol
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import RedirectURLMixin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.views import View
from requests import RequestException

from core import provider_accounts, refusals
from core.access import address_of

log = logging.getLogger(__name__)

# The last two come of a reply that lacks what the standard requires.
_PROVIDER_FAULTS = (RequestException, KeyError, TypeError)
_FAILED = "the identity provider did not complete it. Try again, or ask an admin to read the portal's log"


@method_decorator(login_not_required, name="dispatch")
class Start(RedirectURLMixin, View):
    """A link, since the content security policy lets no form lead to another site."""

    next_page = "/"

    def get(self, request: HttpRequest) -> Any:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            provider = get_adapter().get_provider(request, "sso")
            return provider.redirect(request, "login", next_url=self.get_success_url())
        except _PROVIDER_FAULTS as error:
            return _failed(request, error)


@method_decorator(login_not_required, name="dispatch")
class Callback(View):
    def get(self, request: HttpRequest, provider_id: str) -> Any:
        try:
            return protocol.callback(request, provider_id)
        except _PROVIDER_FAULTS as error:
            return _failed(request, error)


class Adapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        told = sociallogin.account.extra_data
        claims = told["userinfo"] | told["id_token"]
        try:
            if told["userinfo"]["sub"] != told["id_token"]["sub"]:
                raise PermissionDenied("the identity provider named two different users")
            user = provider_accounts.admit(claims, address_of(request))
        except PermissionDenied as error:
            raise ImmediateHttpResponse(_refused(request, str(error))) from None
        auth.login(request, user)
        # Groups are read only at sign-in, so this bounds how long a lost role lingers.
        # A plain number of seconds would start again each time that the session is written.
        request.session.set_expiry(timedelta(seconds=settings.OIDC_SESSION_SECONDS))
        raise ImmediateHttpResponse(redirect(sociallogin.state["next"]))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **why: Any) -> NoReturn:
        reason = why["exception"] or request.GET.get("error", "it was not started in this browser")[:100]
        raise ImmediateHttpResponse(_failed(request, reason))


def _failed(request: HttpRequest, reason: object) -> HttpResponse:
    log.warning("Single sign-on failed: %.300r", reason)
    return _refused(request, _FAILED)


def _refused(request: HttpRequest, reason: str) -> HttpResponse:
    refusals.record(request, reason)
    messages.error(request, f"Single sign-on failed: {reason}.")
    return redirect("login")
