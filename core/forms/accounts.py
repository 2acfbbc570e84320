from typing import Any

from django import forms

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
            self.fields["password"] = secret_field("New password", "Leave empty to keep the present one.")
            self.fields["is_active"] = forms.BooleanField(
                label="Active", required=False, help_text="An inactive user cannot sign in or use a token."
            )
            self.initial = forms.model_to_dict(user, ["username", "email", "is_active"])
        else:
            self.fields["password"] = secret_field("Password", PASSWORD_RULES, required=True)


class PasswordForm(forms.Form):
    current = secret_field("Current password", required=True)
    password = secret_field("New password", PASSWORD_RULES, required=True)
    again = secret_field("New password again", required=True)

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        self.user = user
        self.fields["current"].widget.attrs["autocomplete"] = "current-password"

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your current password.")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two new passwords differ.")
