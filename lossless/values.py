"""The building blocks that every domain type shares."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Final, Literal, NamedTuple, Self, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

T = TypeVar("T")

UNSUPPORTED: Final = "unsupported"

# None means not read. "unsupported" means that the platform has no such setting. Neither means off.
Reading: TypeAlias = T | Literal["unsupported"] | None


def _sorted_once(numbers: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(numbers)))


Priority = Annotated[int, Field(ge=0, le=7)]
Dscp = Annotated[int, Field(ge=0, le=63)]
VlanId = Annotated[int, Field(ge=1, le=4094)]
Priorities = Annotated[tuple[Priority, ...], AfterValidator(_sorted_once)]
VlanIds = Annotated[tuple[VlanId, ...], AfterValidator(_sorted_once)]

Role = Literal["switch", "host", "target"]


class Value(BaseModel):
    """Immutable, and strict about field names so that a misspelt one is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def model_post_init(self, _: object, /) -> None:
        _set(self, "__pydantic_fields_set__", _every_field(type(self)))

    def replace(self, **changes: Any) -> Self:
        """Copy with some fields changed. The new values are not validated."""
        # What `model_copy` does, in a third of the time and without copying the set of fields.
        copy = object.__new__(type(self))
        _set(copy, "__dict__", self.__dict__ | changes)
        _set(copy, "__pydantic_fields_set__", self.__pydantic_fields_set__)
        _set(copy, "__pydantic_extra__", None)
        _set(copy, "__pydantic_private__", None)
        return copy


_set = object.__setattr__


@cache
def _every_field(kind: type[Value]) -> set[str]:
    """Every field counts as set. Pydantic would keep a set for each value, which is half of its memory."""
    return set(kind.model_fields)


class PortRef(NamedTuple):
    device: str
    port: str

    def __str__(self) -> str:
        return f"{self.device} {self.port}"


def known(reading: Reading[T]) -> T | None:
    """The value if there is one, for callers to whom unread and unsupported are the same."""
    return None if reading == UNSUPPORTED else reading
