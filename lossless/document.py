"""Reads YAML or JSON into plain data, within limits, remembering the lines of YAML."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

MOST_CHARACTERS = 64 * 1024 * 1024
MOST_LEVELS = 20
MOST_DIGITS = 30
# With aliases written out, a document may hold this many values for each of its characters.
MOST_VALUES_PER_CHARACTER = 20
MOST_REPEATED_VALUES = 2_000_000

_NULLS = ("", "~", "null", "Null", "NULL")
_TOO_DEEP = f"The document is nested more than {MOST_LEVELS} levels deep."


class BadDocument(ValueError):
    """The message names the line or field at fault."""


@dataclass(slots=True)
class Document:
    data: Any = None
    # By the identity of a list or mapping and an index or key in it.
    lines: dict[tuple[int, object], int] = field(default_factory=dict)

    def locate(self, path: Sequence[str | int]) -> str:
        """As much of a path as the document has, as "Line 7, states.h1.ports[0]"."""
        node, line, text = self.data, None, ""
        for step in path:
            key = step if isinstance(node, list) else str(step)
            if isinstance(node, list) and isinstance(key, int) and key < len(node):
                text += f"[{key}]"
            elif isinstance(node, dict) and key in node:
                text += f".{str(key)[:100]}"
            else:
                continue
            line, node = self.lines.get((id(node), key), line), node[key]
        return (
            ", ".join(filter(None, [f"Line {line}" if line else "", text.removeprefix(".")]))
            or "The document"
        )


def read_document(text: str) -> Document:
    """YAML's plain scalars stay text, so that `off`, `23.10` and a MAC mean what their field says."""
    if len(text) > MOST_CHARACTERS:
        raise BadDocument(f"The document is larger than {MOST_CHARACTERS // 2**20} MB.")
    text = text.removeprefix("\ufeff")
    try:
        return Document(json.loads(text, object_pairs_hook=_without_repeats, parse_int=_whole_number))
    except RecursionError:
        raise BadDocument(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        if text.lstrip().startswith("{") and text.lstrip("{ \t\r\n").startswith('"'):
            raise BadDocument(f"Line {error.lineno}, column {error.colno}: {error.msg}.") from None
    try:
        return _Builder(text).build()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabbed = any(each.lstrip(" ").startswith("\t") for each in text.split("\n")[line : line + 1])
        problem = "YAML is indented with spaces, not tabs" if tabbed else error.problem
        raise BadDocument(f"Line {line + 1}: {problem}.") from None
    except (yaml.YAMLError, UnicodeError):
        raise BadDocument("The document holds control characters. Save it as UTF-8 text.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise BadDocument(f"{key[:100]} is given twice.")
        mapping[key] = value
    return mapping


def _whole_number(digits: str) -> int:
    if len(digits) > MOST_DIGITS:
        raise BadDocument(f"The number {digits[:MOST_DIGITS]}... is too large.")
    return int(digits)


class _Builder:
    """Builds from the parser's events, because a YAML loader has done the damage before it can be asked."""

    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._document = Document()
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._spare = min(len(text) * MOST_VALUES_PER_CHARACTER, MOST_REPEATED_VALUES)

    def build(self) -> Document:
        started = False
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if started:
                    raise _refusal(event, "A second document starts here.")
                started = True
                self._document.data = self._value(next(self._events), 1)
        return self._document

    def _value(self, event: Any, level: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._repeat(event)
        if level > MOST_LEVELS:
            raise _refusal(event, _TOO_DEEP)
        before = self._values
        self._values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
            if len(event.value) > MOST_DIGITS and not event.value.strip("0123456789_+-. "):
                raise _refusal(event, "The number is too large.")
            # A long text counts for more, since every repeat of it is read again.
            self._values += len(event.value) // 100
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(level)
        else:
            value = self._mapping(level)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before)
        return value

    def _repeat(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(event, f"The alias *{event.anchor[:100]} has no complete anchor before it.")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._spare -= size
        if self._spare < 0:
            raise _refusal(event, "Aliases repeat too much of the document.")
        return value

    def _list(self, level: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._document.lines[id(items), len(items)] = _line(event)
            items.append(self._value(event, level + 1))
        return items

    def _mapping(self, level: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._value(event, level + 1)
            if not isinstance(key, str):
                raise _refusal(event, "A key must be a name or a number.")
            if key in mapping:
                raise _refusal(event, f"{key[:100]} is given twice.")
            self._document.lines[id(mapping), key] = _line(event)
            mapping[key] = self._value(next(self._events), level + 1)
        merged = mapping.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise _refusal(event, "Only a mapping can be merged with <<.")
            for key in base.keys() - mapping.keys():
                mapping[key] = base[key]
                self._document.lines[id(mapping), key] = self._document.lines[id(base), key]
        return mapping


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _refusal(event: Any, problem: str) -> BadDocument:
    return BadDocument(f"Line {_line(event)}: {problem}")
