"""Finds what most ports agree on, and says how sure that is."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from lossless.values import Value

T = TypeVar("T", bound=Hashable)


class Basis(Value):
    """Why one part of a proposal is as it is."""

    what: str
    value: str
    why: str
    # False where most of the devices say so themselves.
    guess: bool = False


@dataclass(frozen=True)
class Vote(Generic[T]):
    winner: T
    count: int
    total: int

    @classmethod
    def of(cls, ballots: Iterable[T | None], default: T, prefer: Callable[[T], Any] = str) -> Self:
        """None abstains. Of values that tie, the greatest by `prefer` wins."""
        counts = Counter(each for each in ballots if each is not None)
        winner = max(counts, key=lambda each: (counts[each], prefer(each)), default=default)
        return cls(winner, counts[winner], counts.total())

    @property
    def clear(self) -> bool:
        return 2 * self.count > self.total

    def basis(self, what: str, value: str = "") -> Basis:
        if not self.total:
            why = "No port reports it, so this is a usual choice."
        else:
            why = f"{self.count} of {self.total} ports" + ("." if self.clear else ", which is no majority.")
        return Basis(what=what, value=value or str(self.winner), why=why, guess=not self.clear)
