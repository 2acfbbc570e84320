"""The NX-OS command line: its prompt, its refusals and the shape of its JSON."""

import re
from collections.abc import Iterator
from typing import Any

from drivers.access import Channel
from drivers.errors import PermissionDenied, Rejected
from drivers.redaction import redact
from drivers.transports.ssh_cli import Dialect

SAVE = "copy running-config startup-config"
SEPARATOR = " ; "
DIALECT = Dialect(
    prompt=re.compile(r"(?P<host>\w[\w.-]*)(?:\([^()]*\))*# "),
    setup=("terminal length 0", "terminal width 511", "terminal dont-ask"),
)

_SAVE_PATIENCE = 4
_DENIED = re.compile(r"^(?:% ?|Error: )?(?:Permission denied|AAA authori[sz]ation failed)", re.I | re.M)
_NO_NEIGHBOURS = re.compile(r"\s*ERROR: No neighbou?r information")
_SHOW_REFUSAL = re.compile(r"^ *(?:% (?!warning)|error\b|syntax error|invalid )", re.I | re.M)
_WRITE_REFUSAL = re.compile(
    r"^ *(?:%(?! ?warning)|error\b|invalid |cannot |unable to |failed )|syntax error|unknown command"
    r"|(?:incomplete|ambiguous) command|not found|not available in TCAM|not allowed|not supported",
    re.I | re.M,
)


def show(channel: Channel, command: str) -> str:
    """A refusal comes first in a reply. Further down, such words are someone's banner or description."""
    reply = channel.run(command, patience=2).text
    if _NO_NEIGHBOURS.match(reply):
        return ""
    _check(command, "\n".join(reply.lstrip("\n")[:1000].split("\n")[:3]), _SHOW_REFUSAL)
    return reply


def send(channel: Channel, line: str) -> str:
    reply = redact(channel.run(line, patience=_SAVE_PATIENCE if line == SAVE else 1).text)
    _check(line, reply, _WRITE_REFUSAL)
    if line == SAVE and "Copy complete" not in reply:
        raise Rejected(line, reply or "the switch did not say that the copy was complete.")
    return reply


def rows(document: object, *tables: str) -> Iterator[dict[str, Any]]:
    """The rows of nested tables. A table of one row holds an object, and one of several a list."""
    found = _objects(document)
    for name in tables:
        outer, inner = f"TABLE_{name}", f"ROW_{name}"
        parents, found = found, []
        for parent in parents:
            for table in _objects(parent.get(outer)):
                found += _objects(table.get(inner))
    return iter(found)


def _objects(value: object) -> list[dict[str, Any]]:
    if isinstance(value, dict):
        return [value]
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def module_rows(document: object, table: str) -> list[dict[str, Any]]:
    """Some releases wrap a table in one row per module."""
    return [*rows(document, "module", table), *rows(document, table)]


def _check(command: str, reply: str, refusal: re.Pattern[str]) -> None:
    if _DENIED.search(reply):
        raise PermissionDenied(f"The account's role does not allow `{command}`.")
    if refusal.search(reply):
        raise Rejected(command, redact(reply))
