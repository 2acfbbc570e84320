"""The array's restricted shell: several listings in one line, and the shapes that they come in."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

from drivers.access import Channel
from drivers.errors import PermissionDenied, Rejected
from drivers.redaction import redact
from drivers.transports.ssh_cli import Dialect

T = TypeVar("T")
Row = dict[str, str]

# The system's name is in the prompt too, but changes when an enclosure joins one.
DIALECT = Dialect(prompt=re.compile(r"(?P<host>IBM_\w+):[^:]*:[^:>]+> ?"))
# Cells hold colons, commas and spaces. A detailed view needs no delimiter: its first word is the key.
DELIMITED = "-delim '!'"

_ERROR = re.compile(r"^(?:CMMVC[0-9]{4}E |-?rbash: ).*", re.MULTILINE)
_NOT_AUTHORISED = "CMMVC6253E"
_MARK = re.compile(r"^@@([0-9]{1,6}) *(?:\n|\Z)", re.MULTILINE)
_PAIR = re.compile(r"(\w+)[ :,]?(.*)")
# Well within what a terminal takes as one line.
_LONGEST_LINE = 2000


def send(channel: Channel, line: str) -> str:
    if "-force" in shlex.split(line):
        raise Rejected(line, "Dropless never sends -force.")
    reply = channel.run(line, patience=4).text
    if _NOT_AUTHORISED in reply:
        raise PermissionDenied(f"The account may not run `{' '.join(line.split()[:2])}`: {reply.strip()}")
    if _ERROR.search(reply):
        raise Rejected(line, reply)
    return reply


def table(text: str) -> list[Row]:
    """A concise view, delimited or in columns. One with no rows has no heading either."""
    heading, *lines = [line for line in text.splitlines() if line.strip()] or [""]
    if not re.fullmatch(r"[\w! ]*", heading) or (heading and not lines):
        raise ValueError("not a table")
    if "!" in heading:
        return [dict(zip(heading.strip().split("!"), line.strip().split("!"), strict=True)) for line in lines]
    spans = list(pairwise([*(word.start() for word in re.finditer(r"\w+", heading)), None]))
    return [{heading[start:end].strip(): line[start:end].strip() for start, end in spans} for line in lines]


def pairs(text: str) -> list[tuple[str, str]]:
    """A detailed view, in which keys may repeat."""
    return [(found[1], found[2].strip()) for line in text.splitlines() if (found := _PAIR.match(line))]


def groups(text: str, first_key: str) -> list[Row]:
    """The runs of a detailed view that each begin with one key."""
    found: list[Row] = []
    for key, value in pairs(text):
        if key == first_key:
            found.append({})
        if found:
            found[-1].setdefault(key, value)
    return found


class Listings:
    """The replies of one read or poll. `problems` collects those that were of no use."""

    def __init__(self, channel: Channel) -> None:
        self.problems: list[str] = []
        self._channel = channel
        self._texts: dict[str, str] = {}

    def fetch(self, commands: Iterable[str]) -> None:
        """A reply counts only between its own mark and the next, since an empty one is a valid listing."""
        for batch in _batches(commands):
            line = "".join(f"echo @@{index}; {command}; " for index, command in enumerate(batch))
            reply = self._channel.run(f"{line}echo @@{len(batch)}", patience=1 + len(batch) / 10).text
            for start, end in pairwise(_MARK.finditer(reply)):
                if int(start[1]) + 1 == int(end[1]) <= len(batch):
                    self._texts[batch[int(start[1])]] = reply[start.end() : end.start()]

    def refused(self, command: str) -> str:
        """The array's reason, if it refused the command."""
        error = _ERROR.search(self._texts.get(command, ""))
        return redact(error[0].strip()[:160]) if error else ""

    def parse(self, command: str, parser: Callable[[str], T]) -> T | None:
        """None, with a problem noted, unless the command ran and the parser made sense of it."""
        if command not in self._texts:
            trouble = "gave no whole reply"
        elif reason := self.refused(command):
            trouble = f"was refused: {reason.rstrip('.')}"
        else:
            try:
                return parser(self._texts[command])
            except (ValueError, LookupError):
                trouble = "gave output that could not be understood"
        self.problems.append(f"`{command}` {trouble}.")
        return None

    def rows(self, command: str, parser: Callable[[Row], T]) -> list[T] | None:
        return self.parse(command, lambda text: [parser(row) for row in table(text)])


def _batches(commands: Iterable[str]) -> Iterator[list[str]]:
    batch, length = [], 0
    for command in commands:
        batch.append(command)
        length += len(command) + len("echo @@00; ; ")
        if length > _LONGEST_LINE:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch
