"""The NX-OS login: prompts, error words, and the commands that are not configuration."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from lab.cli import CliSession
from lab.faults import Rejected
from lab.grammar import Commands, Problem
from lab.platforms.nxos import names
from lab.platforms.nxos.switch import Checkpoint, Switch

MAX_CHECKPOINTS = 10
_PROBLEMS: dict[Problem, str] = {
    "invalid": "Invalid command",
    "out of range": "Invalid number, range is not valid",
    "incomplete": "Incomplete command",
    "ambiguous": "Ambiguous command",
}

commands = Commands({"ports": names.argument})


def error(reason: str) -> Rejected:
    return Rejected(f"ERROR: {reason}")


def table(name: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """One row is an object and several are a list."""
    return {f"TABLE_{name}": {f"ROW_{name}": rows if rows[1:] else rows[0]}} if rows else {}


class NexusSession(CliSession[Switch]):
    commands = commands
    greeting = "\nCisco Nexus Operating System (NX-OS) Software\nTAC support: http://www.cisco.com/tac\n"
    separator = " ; "
    first_mode_writes_anywhere = True
    asks = True

    def mode_prompt(self) -> str:
        suffix = {"exec": "", "config": "(config)"}.get(self.mode.name, f"(config-{self.mode.name})")
        if self.mode.name == "if" and self.mode.subject[1:]:
            suffix = "(config-if-range)"
        return f"\r{self.device.hostname}{suffix}# "

    def syntax_error(self, problem: Problem, line: str, column: int) -> str:
        margin = " " * (len(self.mode_prompt()) - 1 + column)
        return f"{margin}^\n% {_PROBLEMS[problem]} at '^' marker."

    def permission_error(self) -> str:
        return "% Permission denied for the role"

    def filter(self, reply: str, pipe: str) -> str:
        if pipe in ("json", "json native", "json-pretty") and reply[:1] in ("", "{"):
            return json.dumps(json.loads(reply), indent=4) if reply and pipe == "json-pretty" else reply
        return super().filter(reply, pipe)

    def either(self, data: dict[str, Any], text: Callable[[], str]) -> str:
        """A reply as JSON if that was asked for. With nothing to say, that is no text at all."""
        if any(pipe.startswith("json") for pipe in self.pipes):
            return json.dumps(data) if data else ""
        return text()

    def need_feature(self, feature: str) -> None:
        """A feature's commands do not parse until it is on."""
        if not self.device.config.has_feature(feature):
            raise Rejected(self.syntax_error("invalid", "", 0))

    def existing(self, ports: list[str]) -> list[str]:
        if not set(ports) <= self.device.config.interfaces().keys():
            raise Rejected("Invalid range at '^' marker.")
        return ports


@commands.session("exec", "terminal length <0-511>")
def terminal_length(session: NexusSession, lines: int) -> None:
    session.page_lines = lines


@commands.session("exec", "terminal width <24-511>")
@commands.session("exec", "terminal session-timeout <0-525600>")
def terminal_setting(session: NexusSession, _: int) -> None:
    """Accepted, though the lab neither wraps lines nor ends idle sessions."""


@commands.session("exec", "[no] terminal dont-ask")
def terminal_dont_ask(session: NexusSession, no: bool) -> None:
    session.asks = no


@commands.session("exec", "exit")
def leave(session: NexusSession) -> None:
    session.leave()


@commands.session("exec", "end")
def end(session: NexusSession) -> None:
    session.leave_all()


@commands.write("exec", "configure [terminal]", navigates=True)
def configure(session: NexusSession, _: bool) -> str:
    session.enter("config")
    return "Enter configuration commands, one per line. End with CNTL/Z."


@commands.write("exec", "copy running-config startup-config")
def save(session: NexusSession) -> str:
    session.device.save()
    return f"[{'#' * 40}] 100%\nCopy complete, now saving to disk (please wait)...\nCopy complete."


@commands.write("exec", "reload")
def reload(session: NexusSession) -> None:
    def answered(answer: str) -> None:
        if answer.lower().startswith("y"):
            session.device.reboot()

    if session.asks:
        session.ask("This command will reboot the system. (y/n)?  [n] ", answered)
    else:
        answered("y")


@commands.write("exec", "checkpoint <word> [description <text>]")
def checkpoint(session: NexusSession, name: str, _: str | None) -> str:
    checkpoints = session.device.checkpoints
    if len(name) > 80 or name.startswith("system"):
        raise error("Invalid checkpoint name")
    if name in checkpoints:
        raise error("Checkpoint name already exists")
    if len(checkpoints) == MAX_CHECKPOINTS:
        raise error("Maximum number of checkpoints reached")
    checkpoints[name] = Checkpoint(
        session.device.config.tree.copy(), session.account.username, datetime.now(UTC)
    )
    return "Done"


def _checkpoint(session: NexusSession, name: str) -> Checkpoint:
    if name not in session.device.checkpoints:
        raise error("Checkpoint not found")
    return session.device.checkpoints[name]


@commands.write("exec", "no checkpoint <word>")
def delete_checkpoint(session: NexusSession, name: str) -> str:
    _checkpoint(session, name)
    del session.device.checkpoints[name]
    return "Done"


@commands.write(
    "exec", "rollback running-config checkpoint <word> [{atomic|best-effort|stop-at-first-failure}] [verbose]"
)
def rollback(session: NexusSession, name: str, *_: object) -> str:
    session.device.config.tree = _checkpoint(session, name).tree.copy()
    return "Generating Rollback Patch\nExecuting Rollback Patch\n\nRollback completed successfully."


@commands.read("exec", "show checkpoint summary")
def show_checkpoints(session: NexusSession) -> str:
    return "\n".join(
        f"{number}) {name}:\nCreated by {saved.user}\nCreated at {saved.created:%a, %H:%M:%S %d %b %Y}\n"
        f"Size is {len(saved.tree.render()):,} bytes\nUser Checkpoint Summary\n{'-' * 53}\n"
        "Description: None\n"
        for number, (name, saved) in enumerate(session.device.checkpoints.items(), 1)
    )
