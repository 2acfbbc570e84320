"""A small POSIX shell for devices that are reached through one. Its messages are dash's."""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from lab.device import LabDevice
from lab.faults import Rejected
from lab.record import Kind
from lab.session import Result
from lab.shell_machine import Machine, WouldWrite
from lab.shell_syntax import (
    WORD_PART,
    AndOr,
    Block,
    For,
    Function,
    If,
    Node,
    ShellSyntaxError,
    Simple,
    WhileRead,
    parse,
)

_PARAMETER = re.compile(r"\\([$\"\\`])|\$(?:\{(\w+)(?:(##|%)([^}]*))?\}|([A-Za-z_]\w*|[\d?*@]))")
_WILD = re.compile(r"[*?]|\[.+\]")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


def run_on(
    device: LabDevice,
    script: str,
    machine: Callable[[bool], Machine],
    variables: Mapping[str, str],
    *,
    may_write: bool = True,
) -> Result:
    """Run a script as one recorded command: a write if it tries to change anything, else a read.

    `machine` makes the device's `Machine`, a trial one if asked.
    """
    network = device.world.network
    with device.world.lock:
        version = network.version
        try:
            tried = Shell(machine(True), variables).run(script)
        except WouldWrite:
            tried = None
    kind: Kind = "write" if tried is None else "read"

    def action() -> Result:
        if kind == "write" and not may_write:
            raise Rejected("Operation not permitted\n")
        # The trial of a read is its answer, unless something has happened since.
        current = network.version == version and not device.faults.armed
        result = tried if tried and current else Shell(machine(False), variables).run(script)
        if result.status:
            raise Rejected(result.stdout + result.stderr, result.status)
        return result

    try:
        return device.perform(script.removesuffix("\n"), kind, action) or Result()
    except Rejected as rejection:
        return Result(rejection.text, status=rejection.status)


class _Streams(NamedTuple):
    out: list[str]
    err: list[str]


class _Jump(Exception):
    """Leaves a loop's body, a function or the script."""

    def __init__(self, builtin: str, status: int) -> None:
        self.builtin = builtin
        self.status = status


class _Piece(NamedTuple):
    text: str
    quoted: bool
    expands: bool


@lru_cache(maxsize=4096)
def _pieces(word: str) -> tuple[_Piece, ...]:
    def piece(part: str) -> _Piece:
        if part[0] in "'\\":
            return _Piece(part[1:-1] if part[0] == "'" else part[1], quoted=True, expands=False)
        quoted = part[0] == '"'
        return _Piece(part[1:-1] if quoted else part, quoted, expands="$" in part or "\\" in part)

    return tuple(map(piece, re.findall(rf"\$(?:\w+|[?*@])|{WORD_PART.pattern}", word, re.DOTALL)))


class Shell:
    def __init__(self, machine: Machine, variables: Mapping[str, str] | None = None) -> None:
        self._machine = machine
        self._variables = dict(variables or {})
        self._functions: dict[str, Node] = {}
        self._arguments: list[str] = []
        self._status = 0
        self._stop_on_error = False

    def run(self, script: str) -> Result:
        streams = _Streams([], [])
        try:
            status = self._run(parse(script), streams, tested=False)
        except ShellSyntaxError as error:
            return Result(stderr=f"sh: 1: Syntax error: {error}\n", status=2)
        except _Jump as jump:
            status = jump.status
        return Result("".join(streams.out), "".join(streams.err), status)

    def _run(self, node: Node, streams: _Streams, *, tested: bool) -> int:
        """`tested` is true where a failure is a condition, which `set -e` leaves alone."""
        status = 0
        match node:
            case Simple():
                status = self._simple(node, streams, tested=tested)
                if status and self._stop_on_error and not tested:
                    raise _Jump("exit", status)
            case Block():
                for each in node.nodes:
                    status = self._run(each, streams, tested=tested)
            case AndOr():
                status = self._run(node.left, streams, tested=True)
                if (status == 0) == node.on_success:
                    status = self._run(node.right, streams, tested=tested)
            case If():
                failed = self._run(node.condition, streams, tested=True)
                status = self._run(node.otherwise if failed else node.then, streams, tested=tested)
            case For():
                for field in self._fields(node.words):
                    self._variables[node.name] = field
                    status = self._until("continue", node.body, streams, tested=tested)
            case WhileRead():
                for line in self._machine.files.get(self._join(node.file), "").splitlines():
                    values = line.strip().split(maxsplit=len(node.names) - 1)
                    self._variables.update(zip_longest(node.names, values, fillvalue=""))
                    status = self._until("continue", node.body, streams, tested=tested)
            case Function():
                self._functions[node.name] = node.body
        self._status = status
        return status

    def _until(self, builtin: str, node: Node, streams: _Streams, *, tested: bool) -> int:
        try:
            return self._run(node, streams, tested=tested)
        except _Jump as jump:
            if jump.builtin != builtin:
                raise
            return jump.status

    def _simple(self, node: Simple, streams: _Streams, *, tested: bool) -> int:
        if all(_ASSIGNMENT.fullmatch(word) for word in node.words) and not node.redirections:
            return self._assign([self._join(word) for word in node.words])
        sinks = {0: [], 1: streams.out, 2: streams.err}
        files = []
        for each in node.redirections:
            target = self._join(each.word)
            if each.operator == ">&":
                sinks[each.descriptor] = sinks[int(target)]
            elif each.operator != "<":
                kept = [self._machine.files.get(target, "")] if each.operator == ">>" else []
                sinks[each.descriptor] = kept
                files += [] if target == "/dev/null" else [(target, kept)]
        argv = self._fields(node.words)
        status = self._call(argv, _Streams(sinks[1], sinks[2]), tested=tested) if argv else 0
        for path, written in files:
            existed = path in self._machine.files
            try:
                self._machine.write(path, "".join(written))
            except OSError as error:
                refusal = f"{argv[0]}: I/O error" if existed else f"cannot create {path}: {error.strerror}"
                streams.err.append(f"sh: 1: {refusal}\n")
                return 1 if existed else 2
        return status

    def _call(self, argv: list[str], streams: _Streams, *, tested: bool) -> int:
        name, *args = argv
        if name in self._functions:
            outer, self._arguments = self._arguments, args
            try:
                return self._until("return", self._functions[name], streams, tested=tested)
            finally:
                self._arguments = outer
        result = self._builtin(name, args)
        streams.out.append(result.stdout)
        streams.err.append(result.stderr)
        return result.status

    def _builtin(self, name: str, args: list[str]) -> Result:
        match [name, *args]:
            case ["exit" | "return" | "continue", *status]:
                raise _Jump(name, int(status[0]) if status else self._status * (name != "continue"))
            case ["echo", *words]:
                return Result(" ".join(words) + "\n")
            case ["printf", template, *values]:
                rest = iter(values)
                return Result(re.sub("%s", lambda _: next(rest, ""), template.replace("\\n", "\n")))
            case ["[", "-e" | "-d" as test, path, "]"]:
                holds = self._machine.exists if test == "-e" else self._machine.is_directory
                return Result(status=int(not holds(path)))
            case ["[", left, "=", right, "]"]:
                return Result(status=int(left != right))
            case ["[", "-x", path, "]"]:
                return Result(status=int(path not in self._machine.executables))
            case ["export", *assignments]:
                self._assign(assignments)
            case ["set", "-e"]:
                self._stop_on_error = True
            case ["shift"]:
                self._arguments = self._arguments[1:]
            case ["timeout", _, program, *rest]:
                if program not in self._machine.programs:
                    missing = f"timeout: failed to run command '{program}': No such file or directory\n"
                    return Result(stderr=missing, status=127)
                return self._machine.programs[program](rest)
            case ["true" | "false" | ":", *_]:
                return Result(status=int(name == "false"))
            case _ if name in self._machine.programs:
                return self._machine.programs[name](args)
            case _:
                return Result(stderr=f"sh: 1: {name}: not found\n", status=127)
        return Result()

    def _assign(self, assignments: Sequence[str]) -> int:
        for assignment in assignments:
            name, _, value = assignment.partition("=")
            self._variables[name] = value
        return 0

    def _fields(self, words: Sequence[str]) -> list[str]:
        """Expands words. Unquoted parameters are not split, so scripts must not rely on that."""
        fields = []
        for word in words:
            if word == '"$@"':
                fields += self._arguments
                continue
            pieces = _pieces(word)
            texts = self._expanded(pieces)
            literal = "".join(texts)
            wild = any(
                not each.quoted and _WILD.search(text) for each, text in zip(pieces, texts, strict=True)
            )
            fields += (self._machine.glob(literal) if wild else []) or [literal]
        return fields

    def _join(self, word: str) -> str:
        return "".join(self._expanded(_pieces(word)))

    def _expanded(self, pieces: Sequence[_Piece]) -> list[str]:
        return [_PARAMETER.sub(self._parameter, text) if expands else text for text, _, expands in pieces]

    def _value(self, name: str) -> str:
        if name == "?":
            return str(self._status)
        if name in ("*", "@"):
            return " ".join(self._arguments)
        if name.isdecimal() and 0 < int(name) <= len(self._arguments):
            return self._arguments[int(name) - 1]
        return self._variables.get(name, "")

    def _parameter(self, match: re.Match[str]) -> str:
        escaped, braced, operator, pattern, bare = match.groups()
        if escaped:
            return escaped
        value = self._value(braced or bare)
        for cut in range(len(value), -1, -1) if operator else ():
            if operator == "##" and fnmatchcase(value[:cut], pattern):
                return value[cut:]
            if operator == "%" and fnmatchcase(value[cut:], pattern):
                return value[:cut]
        return value
