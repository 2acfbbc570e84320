"""The login: prompts, terminal codes, error words, and the commands that are not configuration."""

import json
from collections.abc import Callable

from lab.cli import CliSession
from lab.faults import Rejected
from lab.grammar import Commands, Problem
from lab.mellanox.config import ports_argument
from lab.mellanox.switch import Switch

_PAGER_OPENS, _PAGER_CLOSES = "\x1b[?1h\x1b=\r", "\r\x1b[K\x1b[?1l\x1b>"

commands = Commands({"ports": ports_argument})


def unrecognised(word: str) -> Rejected:
    return Rejected(f'% Unrecognized command "{word}".\nType "?" for help.')


class MellanoxSession(CliSession[Switch]):
    commands = commands
    greeting = "\nMellanox Switch\n\n"
    comment = "#"
    page_lines = 23
    more = "\x1b[7mlines 1-23 \x1b[m"
    first_mode_writes_anywhere = True
    enabled = False
    _shown = False

    def mode_prompt(self) -> str:
        where = {"exec": "", "config": "(config) "}.get(self.mode.name, f"(config {self.mode.line}) ")
        closing = _PAGER_CLOSES if self._shown else ""
        return f"{closing}\r{self.device.config.hostname} [standalone: master] {where}{'>#'[self.enabled]} "

    def run(self, line: str) -> str:
        reply = super().run(line)
        self._shown = line.startswith("sh") and reply[:1] not in ("", "%")
        return _PAGER_OPENS + reply if self._shown else reply

    def syntax_error(self, problem: Problem, line: str, column: int) -> str:
        word = "".join(line[column:].split()[:1])
        return {
            "invalid": unrecognised(word).text,
            "out of range": f'% Value "{word}" is out of range.',
            "incomplete": "% Incomplete command.",
            "ambiguous": f'% Ambiguous command "{word}".',
        }[problem]

    def permission_error(self) -> str:
        return "% Insufficient permissions to execute command"

    def filter(self, reply: str, pipe: str) -> str:
        return reply if pipe == "json-print" and self.device.spectrum else super().filter(reply, pipe)

    def either(self, document: object, text: str) -> str:
        if "json-print" not in self.pipes:
            return text
        return json.dumps(document, indent=4) if document else ""

    def need(self, met: bool, word: str) -> None:
        """A command that this chip or mode lacks does not parse."""
        if not met:
            raise unrecognised(word)

    def existing(self, ports: list[str]) -> list[str]:
        if missing := [port for port in ports if port not in self.device.config.ports]:
            raise Rejected(f"% Interface {missing[0]} does not exist")
        return ports

    def confirm(self, warning: str, subject: str, action: Callable[[], object]) -> str:
        def answered(answer: str) -> None:
            if answer == "yes":
                action()

        self.ask(f"Type 'yes' to confirm {subject}: ", answered)
        return warning


@commands.session("exec", "[no] cli session paging enable")
def paging(session: MellanoxSession, no: bool) -> None:
    session.page_lines = 0 if no else MellanoxSession.page_lines


@commands.session("exec", "enable")
def enable(session: MellanoxSession) -> None:
    session.enabled = True


@commands.session("exec", "exit")
def leave(session: MellanoxSession) -> None:
    session.leave()


@commands.write("exec", "configure terminal", navigates=True)
def configure(session: MellanoxSession) -> None:
    session.need(session.enabled, "configure")
    session.enter("config")


@commands.write("exec", "write memory")
@commands.write("config", "configuration write")
def save(session: MellanoxSession) -> None:
    session.need(session.enabled, "write")
    session.device.save()


@commands.write("exec", "reload")
def reload(session: MellanoxSession) -> None:
    switch = session.device

    def answered(answer: str) -> None:
        if answer in ("", "y", "yes"):
            switch.save()
        switch.reboot()

    session.need(session.enabled, "reload")
    if switch.running() == switch.saved():
        switch.reboot()
    else:
        session.ask("Configuration has been modified; save first? [yes] ", answered)
