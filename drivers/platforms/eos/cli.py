"""The EOS command line: its prompt, its refusals, its sessions and the shape of its JSON."""

import re
from typing import Any

from drivers.access import Channel
from drivers.errors import PermissionDenied, Rejected
from drivers.redaction import redact
from drivers.replies import Replies
from drivers.transports.ssh_cli import Dialect

DIALECT = Dialect(
    # A modular chassis adds its supervisor, as in `leaf(s1)(config)#`.
    prompt=re.compile(r"(?P<host>\w[\w.-]*)(?:\([^()]*\))*[>#] ?"),
    setup=("terminal length 0", "terminal width 511"),
    enable="enable",
)

SAVE = "write memory"
_SESSION = "configure session dropless"
_DELETE_SESSION = f"no {_SESSION}"
# A session left by a lost connection holds an old copy of the whole configuration, which its commit
# would bring back. A completed one cannot be entered again. So any such is deleted first.
OPENING = (_DELETE_SESSION, _SESSION)
# The confirmation gets through only if the change left the switch reachable. A line after it shows
# in the transcript that it was answered.
CLOSING = ("commit timer 00:02:00", f"{_SESSION} commit", _DELETE_SESSION)
ABORT = ("end", f"{_SESSION} abort")

_SLOW_PATIENCE = 3
_DENIED = re.compile(r"^% ?(?:Authorization denied|.*privileged mode required)", re.I | re.M)
_SHOW_REFUSAL = re.compile(r"\s*(?:>.*\n)?%")
# Lines that start with "!" are warnings.
_WRITE_REFUSAL = re.compile(
    r"^(?! *!) *(?:%|.*(?:(?:invalid input|(?:incomplete|ambiguous) command|maximum number of pending)"
    r"|not found(?! in current VLAN)|cannot enter session))",
    re.I | re.M,
)


def show(channel: Channel, command: str) -> str:
    """A refusal comes first in a reply. Further down, such words are someone's banner or description."""
    reply = channel.run(command, patience=2).text
    if _SHOW_REFUSAL.match(reply):
        raise _refusal(command, redact(reply))
    return reply


def send(channel: Channel, line: str) -> str:
    patience = _SLOW_PATIENCE if line in (SAVE, *OPENING, *CLOSING) else 1
    reply = redact(channel.run(line, patience=patience).text)
    if line == _DELETE_SESSION and "non-existent session" in reply:
        return ""
    if _WRITE_REFUSAL.search(reply):
        raise _refusal(line, reply)
    if line == SAVE and "Copy completed successfully" not in reply:
        raise Rejected(line, reply or "the switch did not confirm the copy.")
    return reply


def _refusal(command: str, reply: str) -> Exception:
    if _DENIED.search(reply):
        return PermissionDenied(f"The account is not authorised for `{command}`.")
    return Rejected(command, reply)


def dig(document: object, *path: str) -> Any:
    """What nested objects hold under these keys, or None."""
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def entries(document: object, *path: str) -> dict[str, Any]:
    found = dig(document, *path)
    return found if isinstance(found, dict) else {}


def table(replies: Replies, command: str, *path: str) -> dict[str, Any] | None:
    """The object at `path` in a reply. None, with a problem noted, if there is none."""
    document = replies.json(command)
    if isinstance(found := dig(document, *path), dict):
        return found
    if document is not None:
        replies.note(command, "gave an unfamiliar reply")
    return None
