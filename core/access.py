"""Who is acting, and what their grants allow. Every permission check ends here."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from core.models import Role, Token, User

M = TypeVar("M", bound=Model)
Grants = list[tuple[int | None, str]]


def address_of(request: HttpRequest | None) -> str:
    """The client's. Behind a proxy, `core.proxies` has already put it in the proxy's place."""
    return str(request.META.get("REMOTE_ADDR", "")) if request else ""


def fabric_lookup(model: type[Model]) -> str:
    """How a model reaches its fabric's id. One without a `fabric_id` says how in `FABRIC_LOOKUP`."""
    return getattr(model, "FABRIC_LOOKUP", "fabric_id")


class Right(Enum):
    """Each right's value is the roles that have it."""

    VIEW = (Role.VIEWER, Role.RESPONDER, Role.OPERATOR, Role.APPROVER, Role.ADMIN)
    RESPOND = (Role.RESPONDER, Role.OPERATOR, Role.ADMIN)
    OPERATE = (Role.OPERATOR, Role.ADMIN)
    APPROVE = (Role.APPROVER, Role.ADMIN)
    ADMINISTER = (Role.ADMIN,)


@dataclass(frozen=True)
class Actor:
    """A person, or with no user the portal itself, which may do anything."""

    user: User | None
    address: str = ""
    token: Token | None = None

    @classmethod
    def of(cls, request: HttpRequest) -> "Actor":
        """One for each request, so that its grants are read once."""
        # The API wraps the request that the middleware and the templates see.
        kept = vars(getattr(request, "_request", request))
        if "_actor" not in kept:
            if not isinstance(request.user, User):
                raise PermissionDenied("Sign in first.")
            kept.setdefault("_actor", cls(request.user, address_of(request)))
        actor: Actor = kept["_actor"]
        return actor

    @classmethod
    def bearing(cls, request: HttpRequest, token: Token, grants: Grants) -> "Actor":
        """Make a token the request's actor. Its user's grants were read along with it."""
        actor = vars(request)["_actor"] = cls(token.user, address_of(request), token)
        vars(actor)["_held"] = grants
        return actor

    @property
    def name(self) -> str:
        return self.user.username if self.user else "(portal)"

    @cached_property
    def _held(self) -> Grants:
        if self.user is None:
            return [(None, Role.ADMIN)]
        return list(self.user.grants.values_list("fabric_id", "role")) if self.user.is_active else []

    @cached_property
    def _grants(self) -> Grants:
        if self.token is None:
            return self._held
        scope = self.token.fabric_ids
        return [
            (fabric_id, role if self.token.writes else Role.VIEWER)
            for granted, role in self._held
            for fabric_id in ([granted] if scope is None else scope)
            if granted in (None, fabric_id)
        ]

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
            limits = ", and a token that allows it" if self._grants != self._held else ""
            raise PermissionDenied(f"This needs the {' or '.join(right.value)} role on {where}{limits}.")

    def visible(self, rows: QuerySet[M, Any], right: Right = Right.VIEW) -> QuerySet[M, Any]:
        """The rows in fabrics where the actor has a right."""
        fabric_ids = self._fabric_ids(right)
        if None in fabric_ids:
            return rows.all()
        return rows.filter(**{f"{fabric_lookup(rows.model)}__in": fabric_ids})


PORTAL = Actor(None)
