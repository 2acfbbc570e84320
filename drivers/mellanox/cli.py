"""The command line: its prompt, pager, questions and refusals."""

import re

from drivers.access import Channel
from drivers.errors import PermissionDenied, Rejected
from drivers.redaction import redact
from drivers.transports.ssh_cli import Dialect

SAVE = "configuration write"

_PAGES = r"lines [0-9]{1,7}-[0-9]{1,7}(?:/[0-9]{1,7})?(?: \(END\))?"
_QUESTION = r"Type '(?:yes|YES)' to confirm"
# The cluster's name and the switch's role in it can change on an open connection.
PROMPT = r"(?P<host>[\w.-]{0,64}) \[[^\]\n]{1,80}\] (?:\(config[^()\n]{0,80}\) ?)?[>#] "
DIALECT = Dialect(
    prompt=re.compile(PROMPT),
    enable="enable",
    setup=("no cli session paging enable",),
    pager=re.compile(rf"{_PAGES} $"),
    # No previewed line should ask anything, so what the switch warns of was never approved.
    confirmations={re.compile(rf"{_QUESTION}[^:]*: ?$"): "no\n"},
)

# The pager's prompt, its keypad switches, and the space and backspace with which it wraps a line.
_RESIDUE = re.compile(rf"(?:\x1b\[7m|^){_PAGES} ?|\x1b[=>]|\x00| \x08", re.MULTILINE)
_REFUSAL = re.compile(rf"^ *%(?! ?warning)|{_QUESTION}", re.IGNORECASE | re.MULTILINE)
_DENIED = re.compile(r"^ *%.{0,60}(?:permission|privilege|not authorized)", re.IGNORECASE | re.MULTILINE)
_SLOW_PATIENCE = 4


def without_residue(text: str) -> str:
    return _RESIDUE.sub("", text)


def show(channel: Channel, command: str) -> str:
    """A refusal comes first in a reply. Further down, a `%` is someone's banner."""
    reply = without_residue(channel.run(command, patience=_SLOW_PATIENCE).text)
    _check(command, reply.lstrip()[:400].partition("\n")[0])
    return reply


def send(channel: Channel, line: str) -> str:
    # There is no `end`, and outside configuration mode `exit` logs out.
    if line == "exit" and "(config" not in getattr(channel, "prompt", "(config"):
        return ""
    reply = redact(without_residue(channel.run(line, patience=_SLOW_PATIENCE).text))
    _check(line, reply)
    return reply


def _check(command: str, reply: str) -> None:
    if _DENIED.search(reply):
        raise PermissionDenied(f"The account's capability does not allow `{command}`.")
    if _REFUSAL.search(reply):
        raise Rejected(command, redact(reply))
