"""Reads a switch's replies without trusting their shape, noting each one that was of no use."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import orjson

from drivers.access import Channel
from drivers.errors import Rejected
from drivers.redaction import redact

_OPENING = re.compile(r"\n\{")
_MAC = re.compile(r"[0-9a-f]{4}(?:\.[0-9a-f]{4}){2}|[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}|[0-9a-f]{12}")


class Replies:
    """The read commands of one read or poll. `send` raises Rejected when the device refuses one."""

    def __init__(self, channel: Channel, send: Callable[[Channel, str], str]) -> None:
        self.problems: list[str] = []
        self._channel = channel
        self._send = send
        self._fetched: dict[str, dict[str, Any]] = {}

    def fetch_together(self, commands: Sequence[str], separator: str) -> None:
        """Ask for several JSON replies in one line, for `json` to hand out.

        Unless exactly one object comes back for each, none is kept and each is asked for alone.
        """
        with suppress(Rejected, ValueError):
            text = self._send(self._channel, separator.join(commands))
            # Only a whole reply's brace is the first thing on its line.
            before, *bodies = _OPENING.split(f"\n{text}")
            if not before.strip():
                documents = [orjson.loads(f"{{{body}") for body in bodies]
                self._fetched = dict(zip(commands, documents, strict=True))

    def text(self, command: str) -> str | None:
        try:
            return self._send(self._channel, command)
        except Rejected as error:
            self.note(command, f"was refused: {redact(' '.join(error.reply.split())[:120])}")
            return None

    def json(self, command: str, *, may_be_empty: bool = False) -> dict[str, Any] | None:
        """None, with a problem noted, unless the reply holds one whole JSON object."""
        if command in self._fetched:
            return self._fetched.pop(command)
        text = self.text(command)
        if text is None:
            return None
        if may_be_empty and not text.strip():
            return {}
        try:
            # Some releases print a warning first.
            document: dict[str, Any] = json.loads(text[text.index("{") :], strict=False)
        except (ValueError, RecursionError):
            self.note(command, "gave a reply that is empty, cut short or not JSON")
            return None
        return document

    def note(self, command: str, trouble: str) -> None:
        self.problems.append(f"`{command}` {trouble.rstrip('.')}.")


def whole_number(value: object) -> int | None:
    """Devices give numbers as JSON numbers or as text, and words such as "N/A" for none."""
    if type(value) is int and 0 <= value < 10**20:
        return value
    digits = str(value).strip()
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) <= 20 else None


def words(value: object) -> str | None:
    """A JSON scalar as text, or None if it is blank or something else."""
    return str(value).strip() or None if isinstance(value, str | int) else None


def mac_address(value: object) -> str | None:
    """Any usual spelling, as lower case with colons."""
    spelt = str(value).strip().lower()
    return bytes.fromhex(re.sub(r"[.:-]", "", spelt)).hex(":") if _MAC.fullmatch(spelt) else None
