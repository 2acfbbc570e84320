"""Command tables: the syntax of each line that a CLI mode accepts.

A syntax is words separated by spaces. Keywords may be abbreviated when typed. Each of these passes one
argument to the handler:

    {on|off}        one of these keywords, in full
    <1-4094>        an int in that range
    <list:0-63>     a frozenset, typed as 24,26-31
    <word>          any one word
    <text>          the rest of the line
    <port>          any other name is looked up in the table's `types`
    [mtu <1-9216>]  optional, its arguments being None if absent; with no arguments, it passes a bool
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

from lab import ranges
from lab.record import Kind

Handler = Callable[..., str | None]
H = TypeVar("H", bound=Handler)
# Takes the words that remain. Returns the value and how many words it used, or raises ValueError.
ArgumentType = Callable[[list[str]], tuple[Any, int]]
Problem = Literal["invalid", "out of range", "incomplete", "ambiguous"]

_REMEMBERED_LINES = 4096


class NoMatch(Exception):
    def __init__(self, problem: Problem, word: int) -> None:
        self.problem = problem
        # The index of the word at fault.
        self.word = word


class _Fixed(NamedTuple):
    """An argument that follows from which optional parts were typed."""

    value: bool | None


@dataclass(frozen=True)
class Rule:
    parts: tuple[str | _Fixed, ...]
    handler: Handler
    kind: Kind
    navigates: bool


class Match(NamedTuple):
    rule: Rule
    arguments: list[Any]
    # Per word: 2 for a whole keyword, 1 for an abbreviated one, 0 for an argument.
    exactness: list[int]


def _variants(syntax: str) -> list[tuple[str | _Fixed, ...]]:
    variants: list[tuple[str | _Fixed, ...]] = [()]
    for piece in re.findall(r"\[[^]]*\]|\S+", syntax):
        choices: list[tuple[str | _Fixed, ...]] = [(piece,)]
        if piece.startswith("["):
            words = piece[1:-1].split()
            absent = tuple(_Fixed(None) for word in words if word[0] in "<{")
            choices = [tuple(words), absent] if absent else [(*words, _Fixed(True)), (_Fixed(False),)]
        variants = [variant + choice for variant in variants for choice in choices]
    return variants


class Commands:
    """A platform's commands by mode. Handlers take the session, then the arguments, and return the reply.

    `modes` is one mode's name, or several separated by spaces.
    """

    def __init__(self, types: Mapping[str, ArgumentType] | None = None) -> None:
        self._types = types or {}
        self._rules: defaultdict[str, list[Rule]] = defaultdict(list)
        self._recall = lru_cache(_REMEMBERED_LINES)(self._outcome)

    def read(self, modes: str, syntax: str) -> Callable[[H], H]:
        return self._register(modes, syntax, "read", navigates=False)

    def write(self, modes: str, syntax: str, *, navigates: bool = False) -> Callable[[H], H]:
        """`navigates` marks a line that enters a mode."""
        return self._register(modes, syntax, "write", navigates=navigates)

    def session(self, modes: str, syntax: str) -> Callable[[H], H]:
        return self._register(modes, syntax, "session", navigates=False)

    def match(self, mode: str, words: list[str]) -> Match:
        """Raises the `NoMatch` that got furthest."""
        outcome = self._recall(mode, *words)
        if not isinstance(outcome, Match):
            raise NoMatch(*outcome)
        # A handler may keep or alter a list that it is given.
        return outcome._replace(arguments=list(map(copy, outcome.arguments)))

    def _outcome(self, mode: str, *words: str) -> Match | tuple[Problem, int]:
        try:
            return self._best(mode, list(words))
        except NoMatch as failure:
            return failure.problem, failure.word

    def _best(self, mode: str, words: list[str]) -> Match:
        matches, failures = [], [NoMatch("invalid", 0)]
        for rule in self._starting_with(mode, words[0].lower()):
            try:
                matches.append(self._match_rule(rule, words))
            except NoMatch as failure:
                failures.append(failure)
        if not matches:
            first_words = {part for rule in self._rules[mode] if isinstance(part := rule.parts[0], str)}
            if len(list(_abbreviated(list(first_words), words[0].lower()))) > 1:
                raise NoMatch("ambiguous", 0)
            raise max(failures, key=lambda failure: (failure.word, failure.problem != "invalid"))
        best, *others = sorted(matches, key=lambda match: match.exactness, reverse=True)
        if others and others[0].exactness == best.exactness and 1 in best.exactness:
            raise NoMatch("ambiguous", best.exactness.index(1))
        return best

    def _starting_with(self, mode: str, typed: str) -> Iterator[Rule]:
        """Leaves out the rules that would fail at their first keyword."""
        for rule in self._rules[mode]:
            first = rule.parts[0]
            if not isinstance(first, str) or first[0] in "<{" or first.lower().startswith(typed):
                yield rule

    def _register(self, modes: str, syntax: str, kind: Kind, *, navigates: bool) -> Callable[[H], H]:
        def register(handler: H) -> H:
            for mode in modes.split():
                self._rules[mode].extend(Rule(parts, handler, kind, navigates) for parts in _variants(syntax))
            self._recall.cache_clear()
            return handler

        return register

    def _match_rule(self, rule: Rule, words: list[str]) -> Match:
        match = Match(rule, [], [])
        for part in rule.parts:
            at = len(match.exactness)
            if isinstance(part, _Fixed):
                match.arguments.append(part.value)
            elif at == len(words):
                raise NoMatch("incomplete", at)
            elif part[0] == "<":
                value, used = self._argument(part[1:-1], words, at)
                match.arguments.append(value)
                match.exactness.extend([0] * used)
            else:
                keyword = _keyword(part.strip("{}").split("|"), words[at], at)
                match.arguments.extend([keyword] if part[0] == "{" else [])
                match.exactness.append(2 if len(keyword) == len(words[at]) else 1)
        if len(match.exactness) < len(words):
            raise NoMatch("invalid", len(match.exactness))
        return match

    def _argument(self, kind: str, words: list[str], at: int) -> tuple[Any, int]:
        word = words[at]
        bounds = re.fullmatch(r"(list:)?(\d+)-(\d+)", kind)
        if bounds and not re.fullmatch(r"[\d,-]+" if bounds[1] else r"\d+", word):
            raise NoMatch("invalid", at)
        try:
            if bounds:
                numbers = ranges.expand(word, int(bounds[2]), int(bounds[3]))
                return numbers if bounds[1] else int(word), 1
            if kind == "text":
                return " ".join(words[at:]), len(words) - at
            return (word, 1) if kind == "word" else self._types[kind](words[at:])
        except ValueError:
            raise NoMatch("out of range" if bounds else "invalid", at) from None


def _keyword(choices: list[str], typed: str, at: int) -> str:
    if typed in choices:
        return typed
    fitting = list(_abbreviated(choices, typed.lower()))
    if len(fitting) != 1:
        raise NoMatch("ambiguous" if fitting else "invalid", at)
    return fitting[0]


def _abbreviated(choices: list[str], typed: str) -> Iterator[str]:
    whole = [choice for choice in choices if choice.lower() == typed]
    yield from whole or (choice for choice in choices if choice.lower().startswith(typed))
