"""The CLI engine that every switch shares: modes, prompts, confirmations and the vendor's refusals.

A platform fills a `lab.grammar.Commands` table and subclasses `CliSession`. Handlers refuse a line by
raising `Rejected`. `lab.platforms.nxos` is the worked example.
"""

import re
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from lab.device import LabDevice
from lab.faults import Rejected
from lab.grammar import Commands, Match, NoMatch, Problem
from lab.record import Kind
from lab.session import Account, Session

D = TypeVar("D", bound=LabDevice)


class Mode(NamedTuple):
    name: str
    # What is being configured, for handlers, and the line that chose it, for the record.
    subject: Any = None
    line: str = ""


class _Question(NamedTuple):
    text: str
    then: Callable[[str], str | None]
    kind: Kind


class CliSession(Session, Generic[D]):
    """A line that the current mode lacks is tried in the modes above it, and leaves for the one that has it.

    The exception is a read or session command, which runs from wherever it is typed.
    """

    commands: ClassVar[Commands]
    first_mode = "exec"
    page_lines = 24
    # What separates several commands on one line, if the platform allows that.
    separator: str | None = None
    comment = "!"
    # Whether a write of the first mode, such as a save, is accepted while configuring.
    first_mode_writes_anywhere = False

    def __init__(self, device: D, account: Account) -> None:
        self.device = device
        self.account = account
        self.modes = [Mode(self.first_mode)]
        # What followed each " | " of the command being run.
        self.pipes: list[str] = []
        self._question: _Question | None = None
        self._line = ""

    @abstractmethod
    def mode_prompt(self) -> str: ...

    @abstractmethod
    def syntax_error(self, problem: Problem, line: str, column: int) -> str:
        """The vendor's words for a line that fits no command. `column` is where in `line` it went wrong."""

    @abstractmethod
    def permission_error(self) -> str:
        """The vendor's words for a write from the read-only account."""

    def filter(self, reply: str, pipe: str) -> str:
        """Pass a reply through one pipe. Override to add the platform's own."""
        name, _, pattern = pipe.partition(" ")
        pattern = pattern.strip("\"' ")
        if name == "no-more":
            return reply
        keep = "include".startswith(name) or name in ("grep", "egrep")
        if not pattern or not (keep or "exclude".startswith(name)):
            raise Rejected(self.syntax_error("invalid", self._line, self._line.find(pipe)))
        try:
            return "\n".join(line for line in reply.splitlines() if bool(re.search(pattern, line)) == keep)
        except re.error:
            raise Rejected(self.syntax_error("invalid", self._line, self._line.find(pattern))) from None

    @property
    def mode(self) -> Mode:
        return self.modes[-1]

    @property
    def negated(self) -> bool:
        """Whether the command being run began with "no"."""
        return self._line.lower().split()[:1] == ["no"]

    def enter(self, name: str, subject: Any = None) -> None:
        self.modes.append(Mode(name, subject, self._line))

    def leave(self) -> None:
        """Go up one mode, or log out from the first."""
        if self.modes[1:]:
            self.modes.pop()
        else:
            self.closed = True

    def leave_all(self) -> None:
        del self.modes[1:]

    def ask(
        self, question: str, then: Callable[[str], str | None], *, kind: Kind = "write", secret: bool = False
    ) -> None:
        """Show `question` in place of the prompt, and give the next line to `then`."""
        self._question = _Question(question, then, kind)
        self.echo = not secret

    def prompt(self) -> str:
        return self._question.text if self._question else self.mode_prompt()

    def run(self, line: str) -> str:
        """A refusal does not stop the rest of a chain, which is the harder case for a client."""
        chain = line.split(self.separator) if self.separator else [line]
        return "\n".join(filter(None, (self._reply(command.strip()) for command in chain)))

    def arrange(self, *lines: str) -> None:
        """Run lines unrecorded and free of faults, inside `LabDevice.arranging`. Raises `Rejected`."""
        for line in lines:
            self._prepare(line)[2]()

    def _reply(self, line: str) -> str:
        try:
            if self._question:
                return self._answer(self._question, line)
            return self._perform(line) if line and not line.startswith(self.comment) else ""
        except Rejected as refusal:
            return refusal.text

    def _answer(self, question: _Question, answer: str) -> str:
        recorded = answer if self.echo else "(secret)"
        self._question, self.echo = None, True
        reply = self.device.perform(
            recorded, question.kind, lambda: question.then(answer), context=question.text
        )
        return reply or ""

    def _perform(self, line: str) -> str:
        context = " > ".join(mode.line for mode in self.modes[2:])
        kind, navigates, action = self._prepare(line)
        return self.device.perform(line, kind, action, context=context, navigates=navigates) or ""

    def _prepare(self, line: str) -> tuple[Kind, bool, Callable[[], str]]:
        command, *pipes = line.split(" | ") if line.startswith("sh") else [line]
        try:
            depth, match = self._resolve(command.split())
        except NoMatch as failure:
            starts = [word.start() for word in re.finditer(r"\S+", command)]
            text = self.syntax_error(failure.problem, line, [*starts, len(command)][failure.word])
            return "write" if self.modes[1:] and not line.startswith("sh") else "read", False, _refuse(text)
        rule = match.rule
        if rule.kind == "write" and self.account.read_only:
            return "write", False, _refuse(self.permission_error())

        def action() -> str:
            self._line, self.pipes = line, [pipe.strip() for pipe in pipes]
            if rule.kind == "write" and (depth or rule.navigates):
                del self.modes[depth + 1 :]
            reply = rule.handler(self, *match.arguments) or ""
            for pipe in self.pipes:
                reply = self.filter(reply, pipe)
            return reply

        return rule.kind, rule.navigates, action

    def _resolve(self, words: list[str]) -> tuple[int, Match]:
        failures = []
        for depth in reversed(range(len(self.modes))):
            try:
                match = self.commands.match(self.modes[depth].name, words)
            except NoMatch as failure:
                failures.append(failure)
                continue
            from_first_mode = depth == 0 and self.modes[1:] and match.rule.kind == "write"
            if self.first_mode_writes_anywhere or not from_first_mode:
                return depth, match
        raise max(failures, key=lambda failure: (failure.problem == "ambiguous", failure.word))


def _refuse(text: str) -> Callable[[], str]:
    def action() -> str:
        raise Rejected(text)

    return action
