"""Reads and writes through the shell."""

import re
from collections.abc import Iterable, Mapping

from drivers.access import Channel
from drivers.errors import PermissionDenied, Rejected
from drivers.redaction import redact
from drivers.replies import whole_number
from drivers.sections import Sections
from lossless.counters import GAUGES, Counter
from lossless.state import Settings
from lossless.values import known

UPTIME = "cat /proc/uptime"
_CONNECTION = "connection"
_NOT_ALLOWED = re.compile(
    r"Operation not permitted|Permission denied|No permission|Root privileges are required"
    r"|sudo: a (?:password|terminal) is required|not allowed to execute|not in the sudoers",
    re.IGNORECASE,
)


def run_reads(channel: Channel, commands: Iterable[str], *, title: str, patience: float) -> Sections:
    """One round trip. Each command's output is filed under the command as written."""
    lines = [f'section "{each}" {each}' for each in commands]
    body = "\n".join([*lines, f'section {_CONNECTION} echo "$SSH_CONNECTION"'])
    return Sections(channel, body, title=title, patience=patience)


def own_address(sections: Sections) -> str:
    return "".join(sections[_CONNECTION].text.split()[2:3])


def check_allowed(text: str, status: int | None, action: str) -> None:
    if status and _NOT_ALLOWED.search(text):
        raise PermissionDenied(f"The account may not {action}: {redact(text.strip()[:200])}")


def send(channel: Channel, line: str, errors: re.Pattern[str], patience: float) -> str:
    """`errors` finds the refusals that exit with status 0."""
    text, status = channel.run(line, patience=patience)
    check_allowed(text, status, "change the switch")
    if status or errors.search(text):
        raise Rejected(line, text or f"exit status {status}")
    return text


def uptime_seconds(sections: Sections) -> float | None:
    return sections.parse(UPTIME, lambda text: float(text.split()[0]))


def queue_priorities(settings: Settings) -> dict[int, int]:
    """The priority that each queue's counts go to: a paused one if it has any, else the lowest."""
    queues = known(settings.queue_map) or {each: each for each in range(8)}
    return {queues[each]: each for each in (*range(7, -1, -1), *(known(settings.pfc_priorities) or ()))}


def count(
    totals: dict[str, int],
    row: Mapping[str, object],
    names: Mapping[str, Counter],
    priority: int | None = None,
) -> None:
    """Adds a row's counts to a priority's, if one is given, and to the port's.

    Drops and bytes are the exception: the port's own count already includes those of its queues.
    A port's watermark is the highest of its priorities', since they need not have peaked together.
    """
    for field, counter in names.items():
        if (value := whole_number(row.get(field))) is None:
            continue
        keys = [] if priority is None else [counter.on(priority)]
        if priority is None or counter not in (Counter.RX_DROPS, Counter.TX_DROPS, Counter.TX_BYTES):
            keys.append(counter.value)
        for key in keys:
            so_far = totals.get(key, 0)
            totals[key] = max(so_far, value) if counter in GAUGES else so_far + value
