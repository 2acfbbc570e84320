"""Builds a plan's steps against a model of the device, so that their effects are derived, not asserted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import ClassVar, TypeVar

from pydantic import BaseModel, ValidationError

from lossless.compare import differing
from lossless.state import Settings, State
from lossless.steps import Edit, Evidence, Impact, Limit, Step, effects_between
from lossless.wanted import Wanted

K = TypeVar("K")
V = TypeVar("V")
M = TypeVar("M", bound=BaseModel)


class Refusal(Exception):
    """Ends planning. The message says why the device must not be written to, and what to do instead."""


class Draft(ABC):
    """A planner calls `edit` inside `with draft.step(...)`. A step that gets no edit is left out."""

    opening: ClassVar[tuple[str, ...]] = ()
    closing: ClassVar[tuple[str, ...]] = ()
    abort: ClassVar[tuple[str, ...]] = ()

    def __init__(self, ports: Sequence[str]) -> None:
        self.ports = ports
        self.steps: list[Step] = []
        self.limits: list[Limit] = []
        self._edits: list[tuple[Edit, Impact, Evidence]] = []

    @abstractmethod
    def apply(self, edit: Edit) -> None:
        """Change the model as the device would."""

    @abstractmethod
    def settings(self, ports: Iterable[str]) -> dict[str, Settings]:
        """What the model now gives these ports."""

    @contextmanager
    def step(self, title: str, ports: Iterable[str], *, local: bool = False) -> Iterator[None]:
        """`ports` are those that need the step or that it disturbs; any that it changes are added.

        `local` promises that it changes no others, which keeps planning linear in ports.
        """
        named = dict.fromkeys(ports)
        watched = list(named) if local else self.ports
        before, self._edits = self.settings(watched), []
        yield
        if not self._edits:
            return
        edits, impacts, evidence = zip(*self._edits, strict=True)
        impact = max(impacts, key=list(Impact).index)
        effects = effects_between(before, self.settings(watched))
        touched = {*named, *(effect.port for effect in effects)}
        self.steps.append(
            Step(
                title=title,
                opening=self.opening,
                edits=edits,
                closing=self.closing,
                abort=self.abort,
                impact=impact,
                ports=tuple(name for name in watched if impact is Impact.SWITCH_WIDE or name in touched),
                effects=effects,
                evidence=max(evidence, key=list(Evidence).index),
            )
        )

    def edit(
        self, edit: Edit, impact: Impact = Impact.NONE, evidence: Evidence = Evidence.DOCUMENTATION
    ) -> None:
        self._edits.append((edit, impact, evidence))
        self.apply(edit)

    def limit(self, port: str, setting: str, reason: str) -> None:
        """The first reason given for a port's setting stands."""
        if not any((each.port, each.setting) == (port, setting) for each in self.limits):
            self.limits.append(Limit(port=port, setting=setting, reason=reason))


def merged(tables: Mapping[str, Mapping[K, V]], subject: str) -> dict[K, V]:
    """One table from those of the ports that share it. Refuses two ports that disagree on an entry."""
    found: dict[K, tuple[str, V]] = {}
    for port, table in tables.items():
        for key, value in table.items():
            first, agreed = found.setdefault(key, (port, value))
            if agreed != value:
                raise Refusal(
                    f"{first} and {port} share {subject} but need different values in it. "
                    "Give their networks profiles that agree."
                )
    return {key: value for key, (_, value) in found.items()}


def model_in(state: State, model: type[M]) -> M:
    """A fresh copy of the driver's model of the configuration, which `read` left in `State.native`."""
    try:
        if state.native:
            return model.model_validate(state.native)
    except ValidationError:
        pass
    raise Refusal("The running configuration could not be read. Discover the switch again.")


def by_interface(wanted: Mapping[str, Wanted], lag_of: Callable[[str], str | None]) -> dict[str, Wanted]:
    """A member takes its settings from its LAG, which carries the VLANs of all of them."""
    found: dict[str, Wanted] = {}
    for port in sorted(wanted):
        target, wish = lag_of(port) or port, wanted[port]
        other = found.get(target, wish)
        if other.replace(tagged_vlans=None) != wish.replace(tagged_vlans=None):
            raise Refusal(f"The members of {target} need different settings. Put them in one network.")
        vlans = {*(other.tagged_vlans or ()), *(wish.tagged_vlans or ())}
        found[target] = wish.replace(tagged_vlans=tuple(sorted(vlans)) or None)
    return found


def has_unsaved(state: State, wanted: Mapping[str, Wanted]) -> bool:
    """Whether a reboot would lose a wanted setting that a switch now has."""
    return any(
        differing(wanted[port.name], port.saved, "switch")
        - differing(wanted[port.name], port.as_configured, "switch")
        for port in state.ports
        if port.saved and port.name in wanted
    )
