"""Writes CONFIG_DB directly, since `config apply-patch` shuts each port whose QoS it changes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from drivers.config_text import expand_numbers
from drivers.platforms.sonic.tables import spans
from drivers.shell_switch.draft import Outcome, Path, command
from drivers.shell_switch.switch import Tree, at
from lossless.steps import Edit

Row = Mapping[str, str]


class Change(NamedTuple):
    edit: Edit
    outcome: Outcome


def redis(verb: str, path: Path, *words: str) -> str:
    return command("sudo", "sonic-db-cli", "CONFIG_DB", verb, "|".join(path), *words)


def _commands(path: Path, old: Row, new: Row) -> Iterator[str]:
    if changed := [
        word for field, value in new.items() if old.get(field) != value for word in (field, value)
    ]:
        yield redis("HSET", path, *changed)
    if gone := [field for field in old if field not in new]:
        yield redis("HDEL", path, *gone) if new else redis("DEL", path)


def replacing(tree: Tree, *rows: tuple[Path, Row]) -> Change:
    """Gives keys these rows, in order. It is one line, so that no interruption falls between them."""
    held: dict[Path, Row] = {}
    do: list[str] = []
    undo: list[str] = []
    for path, new in rows:
        old = held.get(path, at(tree, *path))
        do += _commands(path, old, new)
        undo[:0] = _commands(path, new, old)
        held[path] = new
    edit = Edit(do=(" && ".join(do),), undo=(" && ".join(undo),))
    return Change(edit, {path: dict(row) or None for path, row in held.items()})


def updated(tree: Tree, path: Path, fields: Mapping[str, str | None]) -> tuple[Path, Row]:
    """A key with its row as these fields leave it. None removes a field."""
    return path, {
        field: value for field, value in (at(tree, *path) | dict(fields)).items() if value is not None
    }


def updating_queue(tree: Tree, table: str, port: str, queue: int, fields: Mapping[str, str | None]) -> Change:
    """A key that covers several queues is split. It goes first, since deleting it clears them all."""
    span = spans(tree, table, port).get(queue, str(queue))
    _, new = updated(tree, (table, port, span), fields)
    if span == str(queue):
        return replacing(tree, ((table, port, span), new))
    old = at(tree, table, port, span)
    singles = (
        ((table, port, str(each)), new if each == queue else old) for each in sorted(expand_numbers(span, 63))
    )
    return replacing(tree, ((table, port, span), {}), *singles)
