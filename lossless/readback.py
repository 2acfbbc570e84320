"""Compares what a device reports with what some steps were meant to leave."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from lossless.compare import same_value
from lossless.state import Port, State
from lossless.steps import Edit, Step
from lossless.wording import SETTING_LABELS, describe


class Move(NamedTuple):
    before: Any
    after: Any


# By port and setting.
Moves = Mapping[tuple[str, str], Move]


def net_moves(steps: Iterable[Step]) -> Moves:
    """Each setting's first and last value over a run of steps, where it can be read back."""
    moves: dict[tuple[str, str], Move] = {}
    for step in steps:
        for effect in step.effects if step.can_read_back else ():
            for setting in effect.changed:
                key = effect.port, setting
                before = moves[key].before if key in moves else getattr(effect.before, setting)
                moves[key] = Move(before, getattr(effect.after, setting))
    return moves


def _has(port: Port | None, setting: str, value: Any) -> bool:
    """Either will do: a value that is configured may come into force only with a later step."""
    views = (port.in_force, port.as_configured) if port else ()
    return any(same_value(setting, value, getattr(view, setting)) for view in views)


def _told(port: str, setting: str, ports: Mapping[str, Port], expected: Any) -> str:
    actual = getattr(ports[port].in_force, setting) if port in ports else None
    return (
        f"{port} {SETTING_LABELS[setting]} is {describe(setting, actual)}, not {describe(setting, expected)}"
    )


def unmet(state: State, moves: Moves) -> list[str]:
    """The moves that the device does not show, in words."""
    ports = state.port_by_name
    return [
        _told(port, setting, ports, move.after)
        for (port, setting), move in moves.items()
        if not _has(ports.get(port), setting, move.after)
    ]


def in_force(state: State, moves: Moves) -> bool:
    ports = state.port_by_name
    return all(
        port in ports and same_value(setting, move.after, getattr(ports[port].in_force, setting))
        for (port, setting), move in moves.items()
    )


def overtaken(state: State, moves: Moves) -> list[str]:
    """The settings that have neither their old value nor their new one, so somebody else set them."""
    ports = state.port_by_name
    return [
        _told(port, setting, ports, move.after)
        for (port, setting), move in moves.items()
        if not any(_has(ports.get(port), setting, value) for value in move)
    ]


def unsaved(state: State, moves: Moves) -> list[str]:
    """The settings that a reboot would move back."""
    ports = state.port_by_name
    return [
        f"{port} {SETTING_LABELS[setting]} would go back to {describe(setting, move.before)} at a reboot"
        for (port, setting), move in moves.items()
        if port in ports
        and move.before != move.after
        and same_value(setting, move.before, getattr(ports[port].after_reboot, setting))
    ]


def edits_of(steps: Iterable[Step]) -> list[Edit]:
    return [edit for step in steps for edit in step.edits]
