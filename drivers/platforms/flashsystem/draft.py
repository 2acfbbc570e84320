"""Builds steps against a copy of the array's configuration, so that their effects are derived from it."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from drivers.drafting import Refusal
from drivers.platforms.flashsystem.model import OLDEST_RELEASE, Array, Ethernet
from lossless.state import State
from lossless.steps import AddressEffect, Edit, Evidence, Impact, Step, StorageEffect, effects_between
from lossless.storage import Storage


def words(*arguments: object) -> str:
    """A command with each argument quoted for the array's shell."""
    return shlex.join(map(str, arguments))


def id_of(listing: str, *cells: object) -> str:
    """Has the array look an object up by neighbouring cells of its row, where its id cannot be known in advance."""
    pattern = shlex.quote(f",{','.join(map(str, cells))},")
    return f"$(svcinfo {listing} -nohdr -delim , | grep -F {pattern} | cut -d, -f1)"


class ArrayDraft:
    """A planner alters `array` or `storage` and calls `edit`, all inside `with draft.step(...)`."""

    def __init__(self, state: State) -> None:
        try:
            self.array = Array.model_validate(state.native)
        except ValidationError:
            raise Refusal("Its configuration could not be read. Discover it again.") from None
        if not self.array.whole or state.storage is None:
            raise Refusal(f"Its ports could not all be read. {' '.join(state.problems[:1])}".strip())
        if self.array.release < OLDEST_RELEASE:
            raise Refusal(f"Dropless changes release 8.3 and later, and this is {self.array.version}.")
        self.storage: Storage = state.storage
        self.steps: list[Step] = []
        self._links = {port.name: port.link_up for port in state.ports}
        self._edits: list[tuple[Edit, Impact, Evidence]] = []

    def edit(
        self,
        do: str,
        undo: str | None,
        impact: Impact = Impact.NONE,
        evidence: Evidence = Evidence.DOCUMENTATION,
    ) -> None:
        self._edits.append((Edit(do=(do,), undo=(undo,) if undo else ()), impact, evidence))

    def note(self, facts: dict[str, str]) -> None:
        self.storage = self.storage.replace(details=self.storage.details | facts)

    @contextmanager
    def step(self, title: str, *, instructions: str = "", confirmation: str = "") -> Iterator[None]:
        """A step on hosts or clustering. One that gets no edit is left out."""
        before, self._edits = self.storage, []
        yield
        if self._edits:
            edits, impacts, evidence = zip(*self._edits, strict=True)
            self.steps.append(
                Step(
                    title=title,
                    edits=edits,
                    instructions=instructions,
                    confirmation=confirmation,
                    impact=max(impacts, key=list(Impact).index),
                    evidence=max(evidence, key=list(Evidence).index),
                    storage_effect=self._since(before),
                    after_networks=True,
                    can_undo=all(edit.undo for edit in edits),
                )
            )

    @contextmanager
    def port_step(self, title: str, ports: Iterable[Ethernet], *, instructions: str = "") -> Iterator[None]:
        array, ports, count = self.array, list(ports), len(self.steps)
        settings = {port.name: array.settings(port) for port in ports}
        addresses = {port.name: port.addresses for port in ports}
        with self.step(title, instructions=instructions):
            yield
            self.storage = array.offering(self.storage, self._links)
        if len(self.steps) > count:
            self.steps[-1] = self.steps[-1].replace(
                after_networks=False,
                ports=tuple(settings),
                effects=effects_between(settings, {port.name: array.settings(port) for port in ports}),
                address_effects=tuple(
                    AddressEffect(port=port.name, before=addresses[port.name], after=port.addresses)
                    for port in ports
                    if port.addresses != addresses[port.name]
                ),
            )

    @contextmanager
    def by_hand(self, title: str, instructions: str) -> Iterator[None]:
        before = self.storage
        yield
        effect = self._since(before)
        self.steps.append(
            Step(
                title=title,
                kind="manual",
                instructions=instructions,
                storage_effect=effect,
                after_networks=True,
            )
        )

    def wait_for(self, title: str, instructions: str, facts: dict[str, str]) -> None:
        self.steps.append(
            Step(title=title, kind="manual", instructions=instructions, awaits=facts, after_networks=True)
        )

    def _since(self, before: Storage) -> StorageEffect | None:
        return None if before == self.storage else StorageEffect(before=before, after=self.storage)
