"""The EOS login: prompts, error words, configuration sessions and saving."""

import json
import re
from typing import Any

from lab import ranges
from lab.cli import CliSession
from lab.configtree import Node
from lab.faults import Rejected
from lab.grammar import Commands, Problem
from lab.platforms.eos.config import Config
from lab.platforms.eos.switch import Candidate, Switch

MAX_PENDING_SESSIONS = 5
INVALID = "% Invalid input"
UNAVAILABLE = "% Unavailable command (not supported on this hardware platform)"
_KINDS = {"Ethernet": "Et", "Port-Channel": "Po", "Vlan": "Vl", "Loopback": "Lo", "Management": "Ma"}


def _interfaces(words: list[str]) -> tuple[list[str], int]:
    found = re.fullmatch(r"([a-z-]+?)((?:\d+/)*)(\d[\d,-]*)", "".join(words).lower())
    kinds = [kind for kind in _KINDS if found and kind.lower().startswith(found[1])]
    if not found or not kinds:
        raise ValueError(words[0])
    return [f"{kinds[0]}{found[2]}{n}" for n in sorted(ranges.expand(found[3], 0, 4094))], len(words)


def _seconds(words: list[str]) -> tuple[float, int]:
    if not 0.005 <= float(words[0]) <= 60:
        raise ValueError(words[0])
    return float(words[0]), 1


def _duration(words: list[str]) -> tuple[int, int]:
    hours, minutes, seconds = map(int, words[0].split(":"))
    return hours * 3600 + minutes * 60 + seconds, 1


commands = Commands({"ports": _interfaces, "seconds": _seconds, "duration": _duration})


class AristaSession(CliSession[Switch]):
    """The subject of the `config` mode is a session's name, and of those below it the nodes being edited."""

    commands = commands
    more = " --More-- "
    first_mode_writes_anywhere = True
    privileged = False

    @property
    def session_name(self) -> str | None:
        return self.modes[1].subject if self.modes[1:] else None

    @property
    def candidate(self) -> Candidate | None:
        return self.device.sessions.get(self.session_name or "")

    @property
    def config(self) -> Config:
        """What configuration lines edit."""
        if self.session_name is None:
            return self.device.config
        if self.candidate is None or self.candidate.state != "pending":
            raise Rejected(f"% Session {self.session_name} is no longer pending")
        return self.candidate.config

    @property
    def nodes(self) -> list[Node]:
        return list(self.mode.subject) if self.modes[2:] else [self.config.tree]

    def mode_prompt(self) -> str:
        if not self.modes[1:]:
            return f"{self.device.lldp_name()}{'#' if self.privileged else '>'}"
        parts = ["config", *([f"s-{self.session_name[:6]}"] if self.session_name else [])]
        parts += (_label(mode.subject[0].line) for mode in self.modes[2:])
        return f"{self.device.lldp_name()}({'-'.join(parts)})#"

    def syntax_error(self, problem: Problem, line: str, column: int) -> str:
        return {"incomplete": "% Incomplete command", "ambiguous": "% Ambiguous command"}.get(
            problem, INVALID
        )

    def permission_error(self) -> str:
        return "% Authorization denied for command"

    def filter(self, reply: str, pipe: str) -> str:
        if pipe != "json":
            return super().filter(reply, pipe)
        if not reply.startswith("{"):
            raise Rejected("% This is an unconverted command")
        return reply

    def run(self, line: str) -> str:
        candidate = self.candidate
        try:
            return super().run(line)
        finally:
            # Also when the connection is cut before the reply.
            if candidate and candidate is self.candidate:
                self._hold_back(candidate, line)

    def _hold_back(self, candidate: Candidate, line: str) -> None:
        with self.device.world.lock:
            record = next((each for each in reversed(self.device.commands) if each.line == line), None)
            if record and (record.kind, record.outcome) == ("write", "done"):
                record.outcome = "pending"
                candidate.lines.append(record)

    def as_json(self, document: dict[str, Any]) -> str:
        if "json" not in self.pipes:
            raise Rejected("% The lab gives this command only with | json")
        return json.dumps(document, indent=4)

    def need_privilege(self) -> None:
        if not self.privileged:
            raise Rejected(f"{INVALID} (privileged mode required)")


def _label(header: str) -> str:
    for kind, short in _KINDS.items():
        header = header.replace(f"interface {kind}", f"if {short}")
    return header.replace("tx-queue", "txq").replace(" ", "-")


@commands.session("exec", "enable")
def enable(session: AristaSession) -> None:
    def answered(secret: str) -> None:
        if secret != session.device.enable_secret:
            raise Rejected("% Bad secret")
        session.privileged = True

    if session.device.enable_secret and not session.privileged:
        session.ask("Password: ", answered, kind="session", secret=True)
    else:
        session.privileged = True


@commands.session("exec", "terminal length <0-32767>")
def terminal_length(session: AristaSession, lines: int) -> str:
    session.page_lines = lines
    return f"Length set to {lines} lines." if lines else "Pagination disabled."


@commands.session("exec", "terminal width <10-32767>")
def terminal_width(_: AristaSession, columns: int) -> str:
    return f"Width set to {columns} columns."


commands.session("exec", "exit")(AristaSession.leave)
commands.session("config", "end")(AristaSession.leave_all)


@commands.write("exec", "configure [terminal]", navigates=True)
def configure(session: AristaSession, _: bool) -> None:
    session.need_privilege()
    session.enter("config")


@commands.write("exec", "configure session <word>", navigates=True)
def open_session(session: AristaSession, name: str) -> None:
    session.need_privilege()
    sessions = session.device.sessions
    if name not in sessions:
        if sum(each.state == "pending" for each in sessions.values()) >= MAX_PENDING_SESSIONS:
            raise Rejected("% Maximum number of pending sessions has been reached")
        sessions[name] = Candidate(session.device.config.copy())
    if sessions[name].state != "pending":
        raise Rejected(f"% Cannot enter session {name} (already completed)")
    session.enter("config", name)


@commands.write("exec", "no configure session <word>")
def delete_session(session: AristaSession, name: str) -> None:
    if name not in session.device.sessions:
        raise Rejected(f"% Cannot delete non-existent session {name}")
    session.device.abort(name)
    del session.device.sessions[name]


def _unfinished(session: AristaSession, name: str | None) -> Candidate:
    if name is None:
        raise Rejected(INVALID)
    candidate = session.device.sessions.get(name)
    if candidate is None or not candidate.state.startswith("pending"):
        raise Rejected(f"% Session {name} is not pending")
    return candidate


def _commit(session: AristaSession, name: str | None, seconds: int | None = None) -> None:
    """The session's copy replaces the whole running configuration, others' changes included."""
    device, candidate = session.device, _unfinished(session, name)
    if device.timed_session() not in (None, name):
        raise Rejected(f"% Session {device.timed_session()} is pending commit timer")
    previous = candidate.replaced or device.config
    if candidate.state == "pending":
        device.config = candidate.config.copy()
        for record in candidate.lines:
            record.outcome = "done"
    candidate.state, candidate.replaced = ("pendingCommitTimer", previous) if seconds else ("completed", None)
    candidate.deadline = device.world.clock() + (seconds or 0)
    session.leave_all()


@commands.write("config", "commit [timer <duration>]")
def commit(session: AristaSession, seconds: int | None) -> None:
    _commit(session, session.session_name, seconds)


commands.write("exec", "configure session <word> commit")(_commit)


@commands.write("config", "abort")
@commands.write("exec", "configure session <word> abort")
def abort(session: AristaSession, name: str | None = None) -> None:
    name = name or session.session_name
    _unfinished(session, name)
    session.device.abort(name or "")
    session.leave_all()


@commands.write("exec", "write")
@commands.write("exec", "write memory")
@commands.write("exec", "copy running-config startup-config")
def save(session: AristaSession) -> str:
    session.need_privilege()
    session.device.startup = session.device.config.copy()
    return "Copy completed successfully."
