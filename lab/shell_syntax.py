"""Parses the part of the POSIX shell language that the lab's shell runs.

Pipes, subshells, here-documents, `case` and command substitution are syntax errors. So is any `while` but
`while read -r NAME...; do ...; done < FILE`.
"""

import re
from collections import deque
from dataclasses import dataclass
from functools import lru_cache

WORD_PART = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\{[^}]*\}|[^\s'"\\;&|<>()$`]+|\$""", re.DOTALL)
_TOKEN = re.compile(
    rf"[ \t]+|\\\n|\#.*|(&&|\|\||\(\)|[;\n]|\d?(?:>&|>>|>|<)|(?s:{WORD_PART.pattern})+)|(?P<stray>.)"
)
_REDIRECTION = re.compile(r"(\d?)(>&|>>|>|<)")
_SEPARATORS = (";", "\n")


class ShellSyntaxError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Redirection:
    descriptor: int
    operator: str
    word: str


@dataclass(frozen=True, slots=True)
class Simple:
    words: tuple[str, ...]
    redirections: tuple[Redirection, ...]


@dataclass(frozen=True, slots=True)
class Block:
    nodes: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class AndOr:
    left: "Node"
    on_success: bool
    right: "Node"


@dataclass(frozen=True, slots=True)
class If:
    condition: Block
    then: Block
    otherwise: Block


@dataclass(frozen=True, slots=True)
class For:
    name: str
    words: tuple[str, ...]
    body: Block


@dataclass(frozen=True, slots=True)
class WhileRead:
    names: tuple[str, ...]
    body: Block
    file: str


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    body: "Node"


Node = Simple | Block | AndOr | If | For | WhileRead | Function


@lru_cache(maxsize=256)
def parse(script: str) -> Block:
    return _Parser(script).block("")


class _Parser:
    def __init__(self, script: str) -> None:
        self._tokens: deque[str] = deque()
        for match in _TOKEN.finditer(script):
            if match["stray"]:
                raise ShellSyntaxError(f'"{match["stray"]}" unexpected')
            if match[1]:
                self._tokens.append(match[1])

    def block(self, *ends: str) -> Block:
        """Commands up to one of `ends`, which is left unread. The empty string is the end of input."""
        nodes: list[Node] = []
        while True:
            self._skip(*_SEPARATORS)
            if self._next in ends:
                return Block(tuple(nodes))
            node = self._command()
            while self._next in ("&&", "||"):
                on_success = self._take() == "&&"
                self._skip("\n")
                node = AndOr(node, on_success, self._command())
            nodes.append(node)

    @property
    def _next(self) -> str:
        return self._tokens[0] if self._tokens else ""

    def _take(self, expected: str | None = None) -> str:
        if not self._tokens:
            raise ShellSyntaxError("end of file unexpected")
        if expected not in (None, self._next):
            raise ShellSyntaxError(f'"{self._next}" unexpected (expecting "{expected}")')
        return self._tokens.popleft()

    def _skip(self, *tokens: str) -> None:
        while self._next in tokens:
            self._take()

    def _closed_by(self, end: str) -> Block:
        block = self.block(end)
        self._take()
        return block

    def _command(self) -> Node:
        first = self._take()
        if first == "{":
            return self._closed_by("}")
        if first == "if":
            condition, then = self._closed_by("then"), self.block("else", "fi")
            return If(condition, then, self._closed_by("fi") if self._take() == "else" else Block(()))
        if first == "for":
            name = self._take()
            self._take("in")
            words = self._simple().words
            self._skip(*_SEPARATORS)
            self._take("do")
            return For(name, words, self._closed_by("done"))
        if first == "while":
            self._take("read")
            self._take("-r")
            names = self._simple().words
            self._skip(*_SEPARATORS)
            self._take("do")
            body = self._closed_by("done")
            self._take("<")
            return WhileRead(names, body, self._take())
        if first in ("&&", "||", "()", ";", "}", "then", "elif", "else", "fi", "do", "done", "case"):
            raise ShellSyntaxError(f'"{first}" unexpected')
        if self._next == "()":
            self._take()
            return Function(first, self._command())
        self._tokens.appendleft(first)
        return self._simple()

    def _simple(self) -> Simple:
        words, redirections = [], []
        while self._next not in ("", "&&", "||", "()", *_SEPARATORS):
            token = self._take()
            if match := _REDIRECTION.fullmatch(token):
                descriptor = int(match[1] or match[2] != "<")
                redirections.append(Redirection(descriptor, match[2], self._take()))
            else:
                words.append(token)
        return Simple(tuple(words), tuple(redirections))
