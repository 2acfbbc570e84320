"""The restricted shell: `;`, `&&`, pipes and `$(...)` around the array's commands and a few tools."""

import re
import shlex
from itertools import groupby

from lab.faults import Rejected
from lab.platforms.flashsystem import listings, service, tasks  # noqa: F401  They fill the command table.
from lab.platforms.flashsystem.commands import COMMANDS, Enclosure
from lab.platforms.flashsystem.errors import refusal
from lab.session import Account, Session

_SUBSTITUTION = re.compile(r"'[^']*'|\$\(([^()]*)\)")
_PREFIXES = ("svcinfo", "svctask", "sainfo", "satask")
LONGEST_ARGUMENT = 128


def _split(words: list[str], separator: str) -> list[list[str]]:
    return [list(run) for is_separator, run in groupby(words, separator.__eq__) if not is_separator]


class RestrictedShell(Session):
    def __init__(self, device: Enclosure, account: Account) -> None:
        self._device = device
        self._account = account

    def prompt(self) -> str:
        system = self._device.system
        return f"IBM_FlashSystem:{system.name if system else ''}:{self._account.username}>"

    def run(self, line: str) -> str:
        names = re.findall(r"\w+", line)
        writes = any(name in COMMANDS and COMMANDS[name].prefix.endswith("task") for name in names)
        try:
            return self._device.perform(line, "write" if writes else "read", lambda: self._line(line)) or ""
        except Rejected as rejection:
            return rejection.text

    def _line(self, line: str) -> str:
        """Raises `Rejected`, with all of the output, if the last command failed."""
        expanded = _SUBSTITUTION.sub(lambda found: self._line(found[1]) if found[1] else found[0], line)
        lexer = shlex.shlex(expanded, posix=True, punctuation_chars=";&|")
        lexer.whitespace_split = True
        output, failed = [], False
        for sequence in _split(list(lexer), ";"):
            try:
                for pipeline in _split(sequence, "&&"):
                    text = ""
                    for words in _split(pipeline, "|"):
                        text = self._command(words, text)
                    output.append(text)
                failed = False
            except Rejected as rejection:
                output.append(rejection.text)
                failed = True
        if failed:
            raise Rejected("".join(output))
        return "".join(output)

    def _command(self, words: list[str], piped: str) -> str:
        match words:
            case ["echo", *rest]:
                return " ".join(rest) + "\n"
            case ["grep", "-F", text]:
                return "".join(line for line in piped.splitlines(keepends=True) if text in line)
            case ["cut", "-d,", "-f1"]:
                return "".join(line.partition(",")[0] + "\n" for line in piped.splitlines())
            case ["sleep", seconds] if seconds.isdigit():
                tasks.let_time_pass(self._device, int(seconds))
                return ""
            case ["exit"]:
                self.closed = True
                return ""
        name, *arguments = words[1:] if words[0] in _PREFIXES and words[1:] else words
        command = COMMANDS.get(name)
        if command is None or words[0] not in (name, command.prefix):
            raise Rejected(f"rbash: {name}: command not found\n", 127)
        for word in arguments:
            if len(word.encode()) > LONGEST_ARGUMENT:
                raise refusal(5711, word)
        if command.prefix.startswith("sa"):
            if self._account.username != "superuser":
                raise refusal(6253)
        elif self._device.canisters[0].id != 1:
            # Only the configuration node runs the system's commands.
            raise refusal(5786)
        elif command.prefix == "svctask" and self._account.read_only:
            raise refusal(6253)
        return command.run(self._device, arguments)
