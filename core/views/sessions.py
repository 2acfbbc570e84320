"""Signing in with a password and, where the account has an authenticator app, a code."""

from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.decorators import method_decorator

from core import accounts
from core.forms.accounts import CodeForm, SignInForm
from core.guesses import Throttled
from core.models import SecondFactor, User

CODE_WITHIN_SECONDS = 300
_HALFWAY = "awaiting_code"


class _Step(LoginView):
    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().post(request, *args, **kwargs)
        except Throttled as error:
            unsent = self.get_form_class()(request)
            context = self.get_context_data(form=unsent, throttled=error)
            response = self.render_to_response(context, status=HTTPStatus.TOO_MANY_REQUESTS)
            response["Retry-After"] = error.seconds
            return response


class SignIn(_Step):
    template_name = "core/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        provider = settings.OIDC_ISSUER and settings.OIDC_NAME
        return super().get_context_data(provider=provider, has_admin=accounts.has_admin(), **context)

    def form_valid(self, form: Any) -> HttpResponse:
        user = form.get_user()
        if not SecondFactor.objects.filter(user=user).exists():
            return super().form_valid(form)
        self.request.session.cycle_key()
        deadline = timezone.now().timestamp() + CODE_WITHIN_SECONDS
        self.request.session[_HALFWAY] = [user.pk, user.get_session_auth_hash(), deadline]
        return redirect(reverse("login_code", query={"next": self.get_success_url()}))


@method_decorator(login_not_required, name="dispatch")
class SignInCode(_Step):
    template_name = "core/sign_in_code.html"
    form_class: Any = CodeForm

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        user_id, password_mark, deadline = request.session.get(_HALFWAY, (None, "", 0))
        self.user = User.objects.filter(pk=user_id, is_active=True).first()
        in_time = timezone.now().timestamp() < deadline
        if not (self.user and in_time and self.user.get_session_auth_hash() == password_mark):
            return redirect("login")
        return super().dispatch(request, *args, **kwargs)

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.user}

    def form_valid(self, form: Any) -> HttpResponse:
        del self.request.session[_HALFWAY]
        auth.login(self.request, self.user)
        return redirect(self.get_success_url())
