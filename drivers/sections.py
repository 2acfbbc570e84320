"""Runs many commands in one POSIX shell script, and hands back each one's output and exit status."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from drivers.access import Channel
from drivers.errors import NoReply
from drivers.redaction import redact

T = TypeVar("T")

NOT_INSTALLED = 127

_MARK = "@@dropless"
# `run COMMAND...` files its output under the command itself, and `section KEY COMMAND...` under KEY.
# Both return the command's status. The newline before the closing mark keeps the output exact.
_PREAMBLE = f"""\
export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"
section() {{
  printf '{_MARK} begin %s\\n' "$1"
  shift
  "$@" </dev/null 2>&1
  status=$?
  printf '\\n{_MARK} status %s\\n' "$status"
  return "$status"
}}
run() {{ section "$*" "$@"; }}
"""
_END = f"{_MARK} end"
_CLOSING = re.compile(rf"\n{_MARK} status ([0-9]{{1,3}})\n")
_JSON_START = re.compile(r"^(?:\{|\[(?![A-Za-z]))", re.MULTILINE)
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Section(NamedTuple):
    text: str
    status: int


class Sections:
    """Raises NoReply unless the script ran to its end. `problems` collects what was of no use."""

    def __init__(self, channel: Channel, body: str, *, title: str, patience: float = 1) -> None:
        script = f"# {title}\n{_PREAMBLE}{body}\necho {_END}"
        reply = channel.run(script, patience=patience).text
        if f"{_END}\n" not in reply:
            raise NoReply(f"The script to {title.lower()} ended early: {_quoted(reply[-120:])}")
        self.problems: list[str] = []
        self.found: dict[str, Section] = {}
        for piece in f"\n{reply}".split(f"\n{_MARK} begin ")[1:]:
            key, _, rest = piece.partition("\n")
            if closing := _CLOSING.search(f"{rest}\n"):
                self.found[key] = Section(rest[: closing.start()], int(closing[1]))

    def __getitem__(self, key: str) -> Section:
        """A command that the script skipped counts as not installed."""
        return self.found.get(key, Section("", NOT_INSTALLED))

    def parse(self, key: str, parser: Callable[[str], T]) -> T | None:
        """None, with a problem noted, if the command failed or the parser trips over its output."""
        text, status = self[key]
        if status:
            trouble = "is not installed" if status == NOT_INSTALLED else f"failed: {_quoted(text)}"
            self.note(key, trouble)
            return None
        try:
            return parser(text)
        except _MISSHAPEN:
            self.note(key, f"gave output that could not be understood: {_quoted(text)}")
            return None

    def parse_json(self, key: str, parser: Callable[[Any], T]) -> T | None:
        return self.parse(key, lambda text: parser(_json_after_warnings(text)))

    def files(self, key: str) -> dict[str, str]:
        """The output of `grep -H .`, as each file's text by its path. Paths must hold no colon."""
        files: dict[str, list[str]] = {}
        for line in self[key].text.splitlines():
            if line.startswith("/"):
                path, _, text = line.partition(":")
                files.setdefault(path, []).append(text.strip())
        return {path: "\n".join(lines) for path, lines in files.items()}

    def note(self, key: str, trouble: str) -> None:
        self.problems.append(f"`{key}` {trouble.rstrip('.')}.")


def _json_after_warnings(text: str) -> Any:
    start = _JSON_START.search(text)
    return json.JSONDecoder(strict=False).raw_decode(text, start.start() if start else 0)[0]


def _quoted(text: str) -> str:
    return redact(" ".join(text[:400].split())[:120]) or "(nothing)"
