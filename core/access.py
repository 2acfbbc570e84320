"""Who is acting, and what their grants allow. Every permission check ends here."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from core.models import Role, User

M = TypeVar("M", bound=Model)


def fabric_lookup(model: type[Model]) -> str:
    """How a model reaches its fabric's id. One without a `fabric_id` says how in `FABRIC_LOOKUP`."""
    return getattr(model, "FABRIC_LOOKUP", "fabric_id")


class Right(Enum):
    """Each right's value is the roles that have it."""

    VIEW = (Role.VIEWER, Role.OPERATOR, Role.APPROVER, Role.ADMIN)
    OPERATE = (Role.OPERATOR, Role.ADMIN)
    APPROVE = (Role.APPROVER, Role.ADMIN)
    ADMINISTER = (Role.ADMIN,)


@dataclass(frozen=True)
class Actor:
    """A person, or with no user the portal itself, which may do anything."""

    user: User | None
    address: str = ""

    @classmethod
    def of(cls, request: HttpRequest) -> "Actor":
        """One for each request, so that its grants are read once."""
        if "_actor" not in vars(request):
            if not isinstance(request.user, User):
                raise PermissionDenied("Sign in first.")
            vars(request)["_actor"] = cls(request.user, request.META.get("REMOTE_ADDR", ""))
        actor: Actor = vars(request)["_actor"]
        return actor

    @property
    def name(self) -> str:
        return self.user.username if self.user else "(portal)"

    @cached_property
    def _grants(self) -> list[tuple[int | None, str]]:
        if self.user is None:
            return [(None, Role.ADMIN)]
        return list(self.user.grants.values_list("fabric_id", "role")) if self.user.is_active else []

    def _fabric_ids(self, right: Right) -> set[int | None]:
        return {fabric_id for fabric_id, role in self._grants if role in right.value}

    def can(self, right: Right, fabric_id: int | None) -> bool:
        """With no fabric, whether the right is held on every fabric, present and future."""
        return not self._fabric_ids(right).isdisjoint({None, fabric_id})

    def can_somewhere(self, right: Right) -> bool:
        return bool(self._fabric_ids(right))

    def require(self, right: Right, fabric_id: int | None) -> None:
        if not self.can(right, fabric_id):
            where = "every fabric" if fabric_id is None else "this fabric"
            raise PermissionDenied(f"This needs the {' or '.join(right.value)} role on {where}.")

    def visible(self, rows: QuerySet[M, Any], right: Right = Right.VIEW) -> QuerySet[M, Any]:
        """The rows in fabrics where the actor has a right."""
        fabric_ids = self._fabric_ids(right)
        if None in fabric_ids:
            return rows.all()
        return rows.filter(**{f"{fabric_lookup(rows.model)}__in": fabric_ids})


PORTAL = Actor(None)
