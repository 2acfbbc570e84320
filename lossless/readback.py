"""Compares what a device reports with what some steps were meant to leave."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from lossless.compare import same_value
from lossless.state import Address, State
from lossless.steps import Edit, Step
from lossless.wording import SETTING_LABELS, describe


class Move(NamedTuple):
    before: Any
    after: Any


# By port and setting. A fact about the device's storage has no port, and its label for a setting.
Moves = Mapping[tuple[str, str], Move]

_ADDRESSES, _MEMBERS = "addresses", "members"
_LABELS = {_ADDRESSES: "Addresses", _MEMBERS: "Physical ports", **SETTING_LABELS}
_ABSENT = "absent"


def moves_of(step: Step) -> Moves:
    moves = {
        (effect.port, setting): Move(getattr(effect.before, setting), getattr(effect.after, setting))
        for effect in step.effects
        for setting in effect.changed
    }
    moves |= {
        (each.port, _ADDRESSES): Move(_listed(each.before), _listed(each.after))
        for each in step.address_effects
    }
    moves |= {
        (each.port, _MEMBERS): Move(", ".join(each.before), ", ".join(each.after))
        for each in step.pin_effects
    }
    if step.storage_effect:
        old, new = step.storage_effect.before.facts(), step.storage_effect.after.facts()
        facts = {("", label): Move(old.get(label, _ABSENT), new.get(label, _ABSENT)) for label in old | new}
        moves |= {key: move for key, move in facts.items() if move.before != move.after}
    return moves


def awaited(steps: Iterable[Step]) -> Moves:
    """The facts that manual steps wait for. They may come and go by themselves, so no step owns them."""
    return {("", label): Move(value, value) for step in steps for label, value in step.awaits.items()}


def net_moves(steps: Iterable[Step]) -> Moves:
    """Each setting's first and last value over a run of steps, where it can be read back."""
    moves: dict[tuple[str, str], Move] = {}
    for step in steps:
        for key, move in moves_of(step).items() if step.can_read_back else ():
            moves[key] = Move(moves.get(key, move).before, move.after)
    return moves


def label_of(setting: str) -> str:
    return _LABELS.get(setting, setting)


def _listed(addresses: Iterable[Address]) -> str:
    texts = (each.cidr + (f" on VLAN {each.vlan}" if each.vlan else "") for each in addresses)
    return ", ".join(sorted(texts)) or "none"


class _Views(NamedTuple):
    in_force: Any
    configured: Any
    # None for addresses and storage, whose drivers say for themselves what still needs saving.
    saved: Any = None


def _read(state: State, moves: Moves) -> Iterator[tuple[str, str, Move, _Views]]:
    ports, facts = state.port_by_name, state.storage.facts() if state.storage else None
    for (name, setting), move in moves.items():
        port = ports.get(name)
        if port and setting == _MEMBERS:
            views = _Views(", ".join(port.members), ", ".join(port.members))
        elif port and setting != _ADDRESSES:
            views = _Views(
                *(getattr(view, setting) for view in (port.in_force, port.as_configured, port.after_reboot))
            )
        else:
            value = (
                _listed(port.addresses)
                if port
                else None
                if name or facts is None
                else facts.get(setting, _ABSENT)
            )
            views = _Views(value, value)
        yield name, setting, move, views


def _has(setting: str, value: Any, views: _Views) -> bool:
    """Either will do: a value that is configured may come into force only with a later step."""
    return same_value(setting, value, views.in_force) or same_value(setting, value, views.configured)


def _told(port: str, setting: str, move: Move, views: _Views) -> str:
    actual, expected = describe(setting, views.in_force), describe(setting, move.after)
    return f"{port} {label_of(setting)} is {actual}, not {expected}".strip()


def unmet(state: State, moves: Moves) -> list[str]:
    """The moves that the device does not show, in words."""
    return [
        _told(port, setting, move, views)
        for port, setting, move, views in _read(state, moves)
        if not _has(setting, move.after, views)
    ]


def in_force(state: State, moves: Moves) -> bool:
    return all(
        same_value(setting, move.after, views.in_force) for _, setting, move, views in _read(state, moves)
    )


def overtaken(state: State, moves: Moves) -> list[str]:
    """The settings that have neither their old value nor their new one, so somebody else set them."""
    return [
        _told(port, setting, move, views)
        for port, setting, move, views in _read(state, moves)
        if not any(_has(setting, value, views) for value in move)
    ]


def unsaved(state: State, moves: Moves) -> list[str]:
    """The settings that a reboot would move back."""
    return [
        f"{port} {label_of(setting)} would go back to {describe(setting, move.before)} at a reboot"
        for port, setting, move, views in _read(state, moves)
        if move.before != move.after
        and views.saved is not None
        and same_value(setting, move.before, views.saved)
    ]


def edits_of(steps: Iterable[Step]) -> list[Edit]:
    return [edit for step in steps for edit in step.edits]
