"""A plan for one device: the exact lines to send, their undo, and what they will do."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple, TypeVar

from pydantic import Field

from lossless.state import Address, Settings, State
from lossless.storage import Storage
from lossless.values import Value


class Impact(StrEnum):
    """What traffic on the disturbed ports may suffer, mildest first."""

    NONE = "none"
    BRIEF_LOSS = "brief_loss"
    LINK_FLAP = "link_flap"
    SWITCH_WIDE = "switch_wide"
    REBOOT = "reboot"


class Evidence(StrEnum):
    CAPTURE = "real capture"
    DOCUMENTATION = "vendor documentation"
    UNCONFIRMED = "unconfirmed"


class Edit(Value):
    """The smallest thing that can be undone by itself: as a rule, one line.

    Edits are undone newest first, so each undo meets the device just as its edit left it. Where
    lines take effect only at a commit, a whole step is one edit, or a resume would skip those that were lost.
    """

    do: tuple[str, ...]
    undo: tuple[str, ...]
    # Mode changes around the edit. Neighbouring edits with the same `enter` share them.
    enter: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()


class Effect(Value):
    """The settings that a step changes on one port. Only those that `changed` names have meaning."""

    port: str
    changed: tuple[str, ...]
    before: Settings
    after: Settings


class AddressEffect(Value):
    """All of a port's addresses, before and after."""

    port: str
    before: tuple[Address, ...]
    after: tuple[Address, ...]


class PinEffect(Value):
    """The physical ports that a vNIC may use, before and after."""

    port: str
    before: tuple[str, ...]
    after: tuple[str, ...]


class StorageEffect(Value):
    """All of a device's storage, before and after. Only the facts that differ are read back."""

    before: Storage
    after: Storage


class SentEffect(Value):
    """A port's settings that cannot be read, in its driver's words, for the portal to remember."""

    port: str
    before: str
    after: str


class Line(NamedTuple):
    text: str
    # The index of the edit that this line performs. None for mode changes, opening and closing.
    edit: int | None = None
    depth: int = 0


class Step(Value):
    """Steps that share no port may run in any order. Those that share one keep the planner's.

    A `save` step makes the others survive a reboot and runs after all of them; its undo also runs
    after theirs. A `manual` or `reboot` step sends nothing and waits for the operator.
    """

    title: str
    kind: Literal["configure", "save", "manual", "reboot"] = "configure"
    # Sent before and after the edits in both directions: configuration mode, a commit, a restart.
    opening: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    closing: tuple[str, ...] = ()
    # Sent after a rejected line, to discard a candidate configuration that outlives the connection.
    abort: tuple[str, ...] = ()
    instructions: str = ""
    # Set by the portal, not by drivers, when it cannot log in and the operator enters the commands.
    offline: bool = False
    impact: Impact = Impact.NONE
    # Every port that it changes or disturbs, member of a network or not.
    ports: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    address_effects: tuple[AddressEffect, ...] = ()
    pin_effects: tuple[PinEffect, ...] = ()
    storage_effect: StorageEffect | None = None
    # The host names of all the devices that its commands change, if they change more than this one.
    # Each of them plans the step under the same title, and only one is sent the commands.
    spans: tuple[str, ...] = ()
    # How long the device may take over it after accepting its commands.
    settle_seconds: int = 0
    sent_effect: SentEffect | None = None
    # Nothing else is sent until the device has been read again and its portals and logins are back.
    alone: bool = False
    # For a manual step that alters nothing itself: the facts about storage that must hold to go on.
    awaits: dict[str, str] = Field(default_factory=dict)
    # Runs once every network is in place, targets before hosts: registering, connecting, clustering.
    after_networks: bool = False
    evidence: Evidence = Evidence.DOCUMENTATION
    # Without either of these, the operator has to acknowledge the step.
    can_read_back: bool = True
    can_undo: bool = True
    # For a step that can never be taken back: the words that the operator has to type first.
    confirmation: str = ""

    @property
    def by_hand(self) -> bool:
        return self.kind in ("manual", "reboot") or self.offline

    @property
    def logs_out(self) -> bool:
        effect = self.storage_effect
        return effect is not None and len(effect.after.logins or ()) < len(effect.before.logins or ())

    def script(self, edits: Iterable[int] | None = None) -> list[Line]:
        """The lines to send for the given edits, or for all of them."""
        lines = [Line(text) for text in self.opening]
        entered: Edit | None = None
        for index in range(len(self.edits)) if edits is None else edits:
            edit = self.edits[index]
            if entered is None or edit.enter != entered.enter:
                lines += _leaving(entered)
                lines += (Line(text, depth=depth) for depth, text in enumerate(edit.enter))
                entered = edit
            lines += (Line(text, index, len(edit.enter)) for text in edit.do)
        return [*lines, *_leaving(entered), *(Line(text) for text in self.closing)]

    def indented_script(self) -> list[str]:
        return ["  " * line.depth + line.text for line in self.script()]

    def inverse(self, edit_count: int | None = None) -> "Step":
        """The step that undoes this one, or only its first `edit_count` edits."""
        return self.replace(
            edits=tuple(edit.replace(do=edit.undo, undo=edit.do) for edit in self.edits[:edit_count][::-1]),
            effects=tuple(map(_backwards, self.effects)),
            address_effects=tuple(map(_backwards, self.address_effects)),
            pin_effects=tuple(map(_backwards, self.pin_effects)),
            storage_effect=self.storage_effect and _backwards(self.storage_effect),
            sent_effect=self.sent_effect and _backwards(self.sent_effect),
            awaits={},
        )


AnyEffect = TypeVar("AnyEffect", Effect, AddressEffect, PinEffect, StorageEffect, SentEffect)


def _backwards(effect: AnyEffect) -> AnyEffect:
    return effect.replace(before=effect.after, after=effect.before)


def undo_order(steps: Sequence[Step]) -> list[Step]:
    """Newest first, but reboots and saves last: they are to load and keep the restored configuration."""
    newest_first = steps[::-1]
    return sorted(newest_first, key=lambda step: (step.kind == "save", step.kind == "reboot"))


def _leaving(edit: Edit | None) -> list[Line]:
    return [Line(text, depth=len(edit.enter)) for text in edit.leave] if edit else []


class Limit(Value):
    """A wanted setting that the platform cannot express, and why. The rest of the plan can run."""

    port: str
    setting: str
    reason: str


class DevicePlan(Value):
    steps: tuple[Step, ...] = ()
    limits: tuple[Limit, ...] = ()
    # Reasons not to write to this device at all, each saying what to do instead.
    refusals: tuple[str, ...] = ()


def effects_between(before: Mapping[str, Settings], after: Mapping[str, Settings]) -> tuple[Effect, ...]:
    """The effects of a step, from each port's settings before and after it."""
    effects = []
    for port, new in after.items():
        old = before[port]
        changed = tuple(name for name in Settings.model_fields if getattr(old, name) != getattr(new, name))
        if changed:
            effects.append(
                Effect(port=port, changed=changed, before=_only(old, changed), after=_only(new, changed))
            )
    return tuple(effects)


def _only(settings: Settings, names: Iterable[str]) -> Settings:
    return Settings(**{name: getattr(settings, name) for name in names})


def _storage_after(now: Storage | None, effect: StorageEffect) -> Storage:
    """Steps on different ports may be reordered, so only the portals that this one alters count."""
    before, after = effect.before.portals, effect.after.portals
    if now is None or now.portals is None or before is None or after is None:
        return effect.after
    kept = [each for each in now.portals if each not in before and each not in after]
    return effect.after.replace(
        portals=(*(each for each in after if each not in before or each in now.portals), *kept)
    )


def predict(state: State, steps: Sequence[Step]) -> State:
    """The state that these steps would leave. A save step leaves nothing unsaved on its ports."""
    ports = state.port_by_name
    for step in steps:
        for effect in step.effects:
            if port := ports.get(effect.port):
                values = {name: getattr(effect.after, name) for name in effect.changed}
                in_force, configured = port.in_force.replace(**values), port.as_configured.replace(**values)
                ports[port.name] = port.replace(
                    in_force=in_force,
                    configured=None if configured == in_force else configured,
                    saved=port.saved and port.saved.replace(**values),
                )
        for moved in step.address_effects:
            if moved.port in ports:
                ports[moved.port] = ports[moved.port].replace(addresses=moved.after)
        for pinned in step.pin_effects:
            if pinned.port in ports:
                ports[pinned.port] = ports[pinned.port].replace(members=pinned.after)
        if step.storage_effect:
            state = state.replace(storage=_storage_after(state.storage, step.storage_effect))
        if step.kind == "save":
            ports.update({name: ports[name].replace(saved=None) for name in step.ports if name in ports})
    return state.replace(ports=tuple(ports.values()))
