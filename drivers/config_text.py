"""Reads switch configurations in the indented style that most vendors share, in linear time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from drivers.errors import UnreadableOutput

MAX_CONFIG_CHARACTERS = 32 * 1024 * 1024

# What a terminal log keeps of a pager: its prompt, then the keystrokes that rubbed it out.
_PAGER = re.compile(r" ?--\s?[Mm]ore\s?-- ?(?:[\r\x08]+ *[\r\x08]+|\r(?!\n))?")
_ESCAPES = re.compile(r"\x1b\[[0-?]{0,32}[@-~]|\ufeff")
_BANNER = re.compile(r"banner \S+(?: (\^C|\S)(.*))?")
_NUMBER_RANGE = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6}))?")


class ConfigLine(NamedTuple):
    indent: int
    # With single spaces between its words.
    text: str


def plain_text(text: str) -> str:
    """Without what a terminal added. A carriage return becomes a newline."""
    if len(text) > MAX_CONFIG_CHARACTERS:
        raise UnreadableOutput(f"The configuration is larger than {MAX_CONFIG_CHARACTERS >> 20} MB.")
    return _PAGER.sub("", _ESCAPES.sub("", text)).replace("\r\n", "\n").replace("\r", "\n")


def config_lines(text: str) -> Iterator[ConfigLine]:
    """The commands, without blank lines, comments, banners or what a terminal added."""
    banner_end = None
    for raw in plain_text(text).split("\n"):
        line = " ".join(raw.split())
        if banner_end:
            banner_end = None if banner_end in line else banner_end
        elif banner := _BANNER.fullmatch(line):
            # Arista's has no delimiter and runs to "EOF".
            delimiter = banner[1] or "EOF"
            banner_end = None if delimiter in (banner[2] or "") else delimiter
        elif line and line[0] not in "!#":
            yield ConfigLine(len(raw) - len(raw.lstrip()), line)
    if banner_end:
        raise UnreadableOutput("The configuration ends inside a banner, so it is incomplete.")


def expand_numbers(text: str, highest: int) -> frozenset[int]:
    """ "1-3,7" as its numbers. Raises ValueError for anything else, or for one above `highest`."""
    spans = []
    for part in text.replace(",", " ").split():
        match = _NUMBER_RANGE.fullmatch(part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= highest:
            raise ValueError(f"{part[:20]!r} is not a number or range up to {highest}")
        spans.append((int(match[1]), int(match[2] or match[1])))
    numbers: list[int] = []
    for first, last in sorted(spans):
        numbers += range(max(first, numbers[-1] + 1) if numbers else first, last + 1)
    return frozenset(numbers)
