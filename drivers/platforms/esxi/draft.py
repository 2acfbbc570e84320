"""Collects steps while the host's model is edited, so that their effects are derived, not asserted."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from shlex import quote

from drivers.drafting import Refusal, model_in
from drivers.platforms.esxi.model import Host
from drivers.platforms.esxi.settings import settings_of
from lossless.state import Settings, State
from lossless.steps import AddressEffect, Edit, Evidence, Impact, Limit, Step, effects_between

# ESXi otherwise writes its configuration to disk only hourly, and when it shuts down.
BACKUP = "/sbin/auto-backup.sh"
_RELEASES = ("7.", "8.")


def esxcli(words: str, **options: object) -> str:
    return " ".join(["esxcli", words, *(f"-{flag} {quote(str(value))}" for flag, value in options.items())])


class Draft:
    def __init__(self, state: State) -> None:
        if not state.native:
            raise Refusal(f"Its configuration could not be read. {' '.join(state.problems[:3])}".strip())
        if not (state.version or "").startswith(_RELEASES):
            raise Refusal(
                f"Dropless changes ESXi 7 and 8, and this is {state.version or 'an unknown release'}."
            )
        self.state, self.host = state, model_in(state, Host)
        self.running = {port.name: port.in_force for port in state.ports}
        self.staged = {port.name: port.as_configured for port in state.ports}
        self.steps: list[Step] = []
        self.limits: list[Limit] = []
        self._edits: list[tuple[Edit, Impact]] = []
        self._disturbed: set[str] = set()

    def in_force(self) -> dict[str, Settings]:
        return {port: settings_of(self.host, port, qos) for port, qos in self.running.items()}

    def configured(self) -> dict[str, Settings]:
        return {port: settings_of(self.host, port, qos) for port, qos in self.staged.items()}

    @contextmanager
    def step(self, title: str, ports: Iterable[str], evidence: Evidence) -> Iterator[None]:
        """A step that gets no edit is left out."""
        before, addresses = self.configured(), {port: self.host.addresses_of(port) for port in self.staged}
        self._edits, self._disturbed = [], set(ports)
        yield
        if not self._edits:
            return
        edits, impacts = zip(*self._edits, strict=True)
        effects = effects_between(before, self.configured())
        touched = self._disturbed | {effect.port for effect in effects}
        moves = (
            AddressEffect(port=port, before=old, after=self.host.addresses_of(port))
            for port, old in addresses.items()
        )
        self.steps.append(
            Step(
                title=title,
                edits=edits,
                closing=(BACKUP,),
                impact=max(impacts, key=list(Impact).index),
                ports=tuple(port for port in self.staged if port in touched),
                effects=effects,
                address_effects=tuple(move for move in moves if move.before != move.after),
                evidence=evidence,
            )
        )

    def edit(
        self, do: str, undo: str, impact: Impact = Impact.NONE, ports: Iterable[str] = (), *, then: str = ""
    ) -> None:
        """`ports` are any that it disturbs beyond the step's own. `then` is a line that `undo` also covers."""
        self._edits.append((Edit(do=(do, then) if then else (do,), undo=(undo,)), impact))
        self._disturbed.update(ports)

    def limit(self, port: str, setting: str, reason: str) -> None:
        self.limits.append(Limit(port=port, setting=setting, reason=reason))
