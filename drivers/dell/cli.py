"""Dell's command lines: the prompt, and how a refusal reads."""

import re

from drivers.access import Channel
from drivers.errors import PermissionDenied, Rejected
from drivers.redaction import redact
from drivers.transports.ssh_cli import Dialect

# Unlike `copy`, this asks no question on either platform.
SAVE = "write memory"
DIALECT = Dialect(setup=("terminal length 0",), enable="enable", pager=re.compile(r" ?--[Mm]ore-- ?$"))

_SAVE_PATIENCE = 4
_DENIED = re.compile(
    r"^ *% ?Error.{0,40}(?:permission denied|authori[sz]ation fail|not authori[sz]ed)", re.I | re.M
)
_REFUSAL = re.compile(
    r"^ *(?:% ?Error|Error:|Syntax error|invalid input|(?:incomplete|ambiguous) command)", re.I | re.M
)


def show(channel: Channel, command: str) -> str:
    """A refusal comes first in a reply. Further down, such words are someone's banner or description."""
    reply = channel.run(command, patience=2).text
    _check(command, "\n".join(reply.lstrip("\n")[:1000].split("\n")[:2]))
    return reply


def send(channel: Channel, line: str) -> str:
    reply = channel.run(line, patience=_SAVE_PATIENCE if line == SAVE else 1).text
    _check(line, reply)
    return redact(reply)


def _check(command: str, reply: str) -> None:
    if _DENIED.search(reply):
        raise PermissionDenied(f"The account's role does not allow `{command}`.")
    if _REFUSAL.search(reply):
        raise Rejected(command, redact(reply))
