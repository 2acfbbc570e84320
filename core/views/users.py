from typing import Any

import django_tables2 as tables
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db.models import Count, Q, QuerySet
from django.urls import reverse

from core import accounts, second_factors
from core.access import Right
from core.filters import UserFilter
from core.forms.accounts import UserForm
from core.models import User
from core.tables import UserTable
from core.views.base import ActionPage, Crumbs, DeletePage, FormPage, Page, TablePage


class SignInTable(UserTable):
    has_second_factor = tables.Column("Signs in with", orderable=False)

    class Meta:
        sequence = ("username", "email", "is_active", "has_second_factor", "...")

    def render_has_second_factor(self, value: bool, record: User) -> str:
        if not record.is_local:
            return "Identity provider"
        return "Password and code" if value else "Password"


class _Users(Page):
    def get_queryset(self) -> QuerySet[User]:
        return accounts.visible_users(self.actor)


class UserList(_Users, TablePage):
    title = "Users"
    template_name = "core/users.html"
    table_class = SignInTable
    filterset_class = UserFilter
    shown_filters = ("q",)

    def get_queryset(self) -> QuerySet[User]:
        visible = Q(grants__in=accounts.visible_grants(self.actor))
        return super().get_queryset().annotate(roles=Count("grants", filter=visible))


class UserEdit(_Users, FormPage):
    form_class = UserForm

    def authorise(self) -> None:
        self.actor.require(Right.ADMINISTER, None)
        self.title = f"Edit {self.object}" if self.kwargs else "Add a user"

    def crumbs(self) -> Crumbs:
        return [("Users", reverse("users"))]

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.object if self.kwargs else User()}

    def perform(self, form: UserForm) -> str:
        user = accounts.save_user(self.actor, self.object if self.kwargs else User(), form.cleaned_data)
        if not self.kwargs:
            messages.success(self.request, f"Added {user}, who can see nothing until granted a role.")
            return reverse("grant_add", query={"user": user.pk})
        if user == self.actor.user:
            update_session_auth_hash(self.request, user)
        messages.success(self.request, f"Saved {user}.")
        return reverse("users")


class UserDelete(_Users, DeletePage):
    action = accounts.delete_user
    list_route = "users"


class SecondFactorReset(_Users, ActionPage):
    def back(self) -> str:
        return reverse("users")

    def perform(self) -> None:
        second_factors.reset(self.actor, self.object)
        messages.success(self.request, f"{self.object} now signs in with a password alone.")
