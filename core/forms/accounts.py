from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest

from core import guesses, second_factors
from core.access import Actor, address_of
from core.forms.base import fields_of, secret_field
from core.models import User

PASSWORD_RULES = "At least 8 characters, and neither common nor like the user name."


class UserForm(forms.Form):
    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields |= fields_of(User, "username", "email", help_texts={"username": ""})
        self.fields["email"].label = "Email address (optional)"
        if user.pk:
            self.fields["username"].disabled = True
            if user.is_local:
                self.fields["password"] = secret_field("New password", "Leave empty to keep the present one.")
            self.fields["is_active"] = forms.BooleanField(
                label="Active", required=False, help_text="An inactive user cannot sign in or use a token."
            )
            self.initial = forms.model_to_dict(user, ["username", "email", "is_active"])
        else:
            self.fields["password"] = secret_field("Password", PASSWORD_RULES, required=True)


class SignInForm(AuthenticationForm):
    """Raises `guesses.Throttled`."""

    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The user name or password is wrong."
    }

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        name = self.cleaned_data["username"]
        return guesses.attempt("password", name, address_of(self.request), super().clean)


def _code_field(
    help_text: str = "From your authenticator app, or one of your recovery codes.",
) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "one-time-code", "spellcheck": "false"})
    return forms.CharField(max_length=40, help_text=help_text, widget=widget)


class CodeForm(forms.Form):
    """Raises `guesses.Throttled`."""

    code = _code_field()

    def __init__(self, request: HttpRequest, user: User | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.user, self.address = user, address_of(request)
        self.fields["code"].widget.attrs["autofocus"] = True

    def clean_code(self) -> None:
        if not (self.user and second_factors.accepts(self.user, self.address, self.cleaned_data["code"])):
            raise forms.ValidationError(second_factors.WRONG_CODE)


class _OwnForm(forms.Form):
    """Asks for the password, so that an unattended browser is not enough. Guesses count as at sign-in."""

    current = secret_field("Current password", required=True)

    def __init__(self, *args: Any, actor: Actor, **options: Any) -> None:
        super().__init__(*args, **options)
        assert actor.user is not None
        self.user, self.address = actor.user, actor.address
        self.fields["current"].widget.attrs["autocomplete"] = "current-password"

    def clean_current(self) -> None:
        check = partial(self.user.check_password, self.cleaned_data["current"])
        with _throttling_shown():
            if not guesses.attempt("password", self.user.username, self.address, check):
                raise forms.ValidationError("That is not your current password.")


class PasswordForm(_OwnForm):
    password = secret_field("New password", PASSWORD_RULES, required=True)
    again = secret_field("New password again", required=True)

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two new passwords differ.")


class EnrolForm(_OwnForm):
    code = _code_field("The six digits that the app shows now.")


class ProofForm(_OwnForm):
    code = _code_field()

    def clean_code(self) -> None:
        with _throttling_shown():
            if not (
                self.errors or second_factors.accepts(self.user, self.address, self.cleaned_data["code"])
            ):
                raise forms.ValidationError(second_factors.WRONG_CODE)


@contextmanager
def _throttling_shown() -> Iterator[None]:
    try:
        yield
    except guesses.Throttled as error:
        raise forms.ValidationError(str(error)) from None
