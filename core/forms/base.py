"""How forms are drawn, and how an action's complaints reach their fields."""

from datetime import datetime
from html import escape
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.forms.renderers import TemplatesSetting
from django.forms.utils import flatatt
from django.utils import timezone
from django.utils.safestring import SafeString


class Renderer(TemplatesSetting):
    form_template_name = "partials/form.html"
    field_template_name = "partials/field.html"


def add_errors(form: forms.BaseForm, error: ValidationError) -> None:
    """Put each message on the field nearest its path: `a.0.b` on `a_0_b`, or else `a_0`, `a` or the form.

    A form whose fields are named otherwise translates paths in a `field_path` method.
    """
    by_path = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
    for path, messages in by_path.items():
        parts = getattr(form, "field_path", str)(path).split(".")
        nearest = ("_".join(parts[:length]) for length in range(len(parts), 0, -1))
        form.add_error(next((name for name in nearest if name in form.fields), None), messages)


def fields_of(model: Any, *names: str, **options: Any) -> dict[str, forms.Field]:
    """Form fields for a model's. Unlike a ModelForm they leave the row alone, for the action to alter."""
    return forms.fields_for_model(model, names, **options)


def secret_field(label: str, help_text: str = "", *, required: bool = False) -> forms.CharField:
    """Never sent back to the browser, even when the form is shown again."""
    return forms.CharField(
        label=label,
        help_text=help_text,
        required=required,
        strip=False,
        max_length=500,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class LongSelect(forms.Select):
    """For hundreds of choices, without groups. Django's own runs two templates for each."""

    def render(
        self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: Any = None
    ) -> SafeString:
        chosen = self.format_value(value)
        options = "".join(
            f'<option value="{escape(str(key))}"{" selected" * (str(key) in chosen)}>{escape(str(label))}</option>'
            for key, label in self.choices
        )
        attributes = flatatt({"name": name} | self.build_attrs(self.attrs, attrs))
        return SafeString(f"<select{attributes}>{options}</select>")


class MomentInput(forms.DateTimeInput):
    input_type = "datetime-local"

    def __init__(self) -> None:
        super().__init__({"step": 1}, "%Y-%m-%dT%H:%M:%S")


class MomentField(forms.DateTimeField):
    widget = MomentInput

    def validate(self, value: datetime | None) -> None:
        super().validate(value)
        # Near the calendar's ends, converting between zones overflows.
        if value and not 1970 <= value.year < 9999:
            raise ValidationError("Enter a year from 1970 to 9998.")

    def clean(self, value: Any) -> datetime | None:
        # PostgreSQL takes no offset of 16 hours or more.
        moment = super().clean(value)
        return timezone.localtime(moment) if moment else None
