"""Finds the configuration in what `nv config show` printed, in any of its three forms."""

import json
import re
import shlex
from itertools import takewhile
from typing import Any

from drivers.config_text import plain_text
from drivers.platforms.cumulus.tree import TreeBuilder
from drivers.shell_switch.switch import Tree
from lossless.document import read_document

_SET = re.compile(r"( *)- +(set|unset):(?:\s+#.*)?")
_HEADER = re.compile(r"^[ \t]+(model|version):[^\S\n]+([^#\s][^#\n]*)", re.MULTILINE)
_COMMAND = re.compile(r"^(?:\S{1,200}[$#])?[ \t]{0,200}nv[ \t]+(set|unset)[ \t]+(.*)$", re.MULTILINE)
_JSON = re.compile(r'^[ \t]{0,200}(?=(?:\[\s*)?\{\s*")', re.MULTILINE)


def from_json(document: Any) -> Tree:
    """A list of a header and what is set, or the bare tree that the REST API gives. Raises ValueError."""
    parts = document if isinstance(document, list) else [document]
    if not parts or not all(isinstance(part, dict) for part in parts):
        raise ValueError("the JSON is not a list of a header and settings")
    if not any(part.keys() & {"header", "set", "interface"} for part in parts):
        raise ValueError("the JSON has no settings")
    builder = TreeBuilder()
    for part in parts:
        builder.add_document(part.get("set", part))
    header = parts[0].get("header")
    return _headed(builder.tree, header if isinstance(header, dict) else {})


def from_text(text: str) -> Tree:
    """Raises ValueError."""
    text, builder = plain_text(text), TreeBuilder()
    lines = text.split("\n")
    starts = [(index, found) for index, line in enumerate(lines) if (found := _SET.fullmatch(line.rstrip()))]
    if starts:
        margin = len(starts[0][1][1])
        for index, found in starts:
            if len(found[1]) == margin:
                builder.add_document(_block(lines, index, margin), unset=found[2] == "unset")
        return _headed(builder.tree, dict(_HEADER.findall("\n".join(lines[: starts[0][0]]))))
    if commands := _COMMAND.findall(text):
        for verb, rest in commands:
            builder.add(_words(rest), unset=verb == "unset")
        return builder.tree
    if start := _JSON.search(text):
        return from_json(json.JSONDecoder(strict=False).raw_decode(text, start.end())[0])
    raise ValueError("it has no `- set:` block, `nv set` command or JSON")


def _block(lines: list[str], start: int, margin: int) -> Any:
    """What is indented below a line. A prompt or the next item ends it."""
    below = (lines[index] for index in range(start + 1, len(lines)))
    inside = takewhile(lambda line: not line[: margin + 1].strip() or line.lstrip().startswith("#"), below)
    return read_document("\n".join(line.rstrip() for line in inside)).data


def _words(line: str) -> list[str]:
    if re.search(r"['\"#]", line) and len(line) < 20_000:
        try:
            return shlex.split(line, comments=True)
        except ValueError:
            # A banner's quotation closes on a later line.
            return []
    return line.split()


def _headed(tree: Tree, header: dict[str, Any]) -> Tree:
    return tree | {"header": {key: str(header[key]).strip() for key in ("model", "version") if key in header}}
