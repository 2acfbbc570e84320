"""Reads show commands. Text and both generations of `| json-print` come out in one shape."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from drivers.mellanox.model import PORT_NAME, Chip
from drivers.replies import Replies

# Labels to their values, and headings such as "Rx" or "Eth1/1" to the block beneath them.
Block = dict[str, Any]

VERSION = "show version"
INTERFACES = "show interfaces ethernet"
UNFAMILIAR = "gave a reply that is empty, cut short or unfamiliar"

_JSON_START = re.compile(r"^ *[\[{]", re.MULTILINE)
_PORT_TITLE = re.compile(rf"({PORT_NAME})(?: ?\(\w+\))?:?")
_COUNT = re.compile(r"([0-9]{1,20}) ([A-Za-z][^:]*)")


def asked(command: str, chip: Chip) -> str:
    """SwitchX cannot be relied on for JSON."""
    return f"{command} | json-print" if chip == "spectrum" else command


def json_in(text: str) -> Any:
    """None unless the reply holds one whole document."""
    if start := _JSON_START.search(text):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(text, start.end() - 1)[0]
    return None


def block_in(text: str) -> Block:
    """Empty for a reply that is not understood."""
    if not _JSON_START.search(text):
        return _from_text(text)
    try:
        return _from_json(json_in(text))
    except RecursionError:
        return {}


def _from_json(document: object) -> Block:
    """Before 3.6.6000 a block names itself under "header". Since then it is a list under its name."""
    block: Block = {}
    for part in document if isinstance(document, list) else [document]:
        if isinstance(part, dict):
            fields = {
                key: _from_json(value) if isinstance(value, list | dict) else str(value)
                for key, value in part.items()
            }
            block |= {str(fields.pop("header")): fields} if "header" in fields else fields
    return block


def _from_text(text: str) -> Block:
    whole: Block = {}
    port = counts = whole
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if _PORT_TITLE.fullmatch(line):
            port = counts = whole[line] = {}
        elif line.removesuffix(":") in ("Rx", "Tx"):
            counts = port[line[:2]] = {}
        elif count := _COUNT.fullmatch(line):
            counts.setdefault(count[2], count[1])
        elif ":" in line:
            label, _, value = line.partition(":")
            port.setdefault(label.strip(), value.strip())
    return whole


def under(block: Block, heading: str) -> Block:
    found = block.get(heading)
    return found if isinstance(found, dict) else {}


def blocks(block: Block) -> Iterator[tuple[str, Block]]:
    """Every nested block with its heading, since their places vary by release."""
    for heading, inner in block.items():
        if isinstance(inner, dict):
            yield heading, inner
            yield from blocks(inner)


def field(block: Block, label: str) -> str | None:
    values = (each.get(label) for each in (block, *(inner for _, inner in blocks(block))))
    return next((value for value in values if isinstance(value, str)), None)


def port_in(heading: str) -> str | None:
    """A member's heading also names its LAG."""
    found = _PORT_TITLE.fullmatch(heading.strip())
    return found[1] if found else None


def by_port(block: Block) -> dict[str, Block]:
    return {name: inner for heading, inner in blocks(block) if (name := port_in(heading))}


def version(replies: Replies) -> Block:
    text = replies.text(VERSION)
    found = block_in(text or "")
    if text is not None and not (field(found, "Product release") and field(found, "Uptime")):
        replies.note(VERSION, UNFAMILIAR)
        return {}
    return found


def interfaces(replies: Replies, chip: Chip, expected: set[str]) -> dict[str, Block]:
    """The ports whose block is whole."""
    command = asked(INTERFACES, chip)
    text = replies.text(command)
    found = {name: each for name, each in by_port(block_in(text or "")).items() if under(each, "Tx")}
    if text is not None and (not found or expected - found.keys()):
        replies.note(command, UNFAMILIAR)
    return found
