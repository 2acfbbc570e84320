"""Writes cmdlet calls in which a name, whatever it holds, stays one name."""

import re
from collections.abc import Sequence

from lossless.steps import Edit

# PowerShell ends a single-quoted string at any of the curly single quotes too.
_QUOTES = re.compile("['\u2018\u2019\u201a\u201b]")
WILDCARDS = re.compile(r"[*?\[\]`]")


class Declined(Exception):
    """The host is not to be written to. The message says what to do instead."""


def literal(text: str) -> str:
    if not text or re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029]", text):
        raise Declined(f"The name {text!r} cannot be used in a command. Rename it on the host.")
    return "'" + _QUOTES.sub(r"\g<0>\g<0>", text) + "'"


def exactly(name: str) -> str:
    """For a parameter that takes wildcards."""
    return literal(WILDCARDS.sub(r"`\g<0>", name))


def interface(name: str, index: int) -> str:
    """The reference does not say whether an alias may hold wildcards."""
    return f"-InterfaceIndex {index}" if WILDCARDS.search(name) else f"-InterfaceAlias {literal(name)}"


def listed(numbers: Sequence[int]) -> str:
    return ",".join(map(str, numbers))


def edit(do: str, undo: str) -> Edit:
    return Edit(do=(do,), undo=(undo,))
