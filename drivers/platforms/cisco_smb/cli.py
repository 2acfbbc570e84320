"""The command line: its login, pager, refusals, tables and port names."""

import re
from collections.abc import Iterator

from drivers.access import Channel
from drivers.errors import Rejected
from drivers.transports.ssh_cli import Dialect

PAGER = "More: <space>,  Quit: q or CTRL+Z, One line: <return>"
DIALECT = Dialect(
    enable="enable",
    setup=("terminal datadump",),
    pager=re.compile(rf"{re.escape(PAGER)} $"),
    user_question=re.compile(r"^User ?Name: ?$", re.IGNORECASE),
    # An expired password brings an offer to change it, which one key declines.
    login_answers={re.compile(r"Do you want to change.{0,30}\(Y/N\)\[.\] ?\?$"): "N"},
)

_PORT = re.compile(r"([a-z-]{2,24}) ?([0-9]{1,2}(?:/[0-9]{1,2}){0,2})", re.IGNORECASE)
_KINDS = {
    "fa": "fastethernet", "gi": "gigabitethernet", "tw": "twopointfivegigabitethernet",
    "te": "tengigabitethernet", "Po": "port-channel",
}  # fmt: skip
_RULER = re.compile(r"-+(?: +-+)+ *")


def show(channel: Channel, command: str) -> str:
    reply = channel.run(command, patience=2).text
    if reply.lstrip().startswith("% "):
        raise Rejected(command, reply[:200])
    return reply


def port_name(spelt: str) -> str | None:
    """Any spelling of a port or LAG, as the switch's tables and LLDP give it."""
    if match := _PORT.fullmatch(spelt):
        for short, full in _KINDS.items():
            if full.startswith(match[1].lower()):
                return short + match[2]
    return None


def full_name(name: str) -> str:
    return _KINDS[name[:2]] + name[2:]


def table_rows(reply: str) -> Iterator[list[str]]:
    """The cells under a ruler of dashes. A line with no first cell continues the row above it."""
    starts: list[int] = []
    row: list[list[str]] = []
    for line in reply.split("\n"):
        if _RULER.fullmatch(line):
            starts = [dashes.start() for dashes in re.finditer("-+", line)][:20]
        elif starts and line.strip():
            cells = [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
            if cells[0]:
                yield from _joined(row)
                row = []
            row.append(cells)
    yield from _joined(row)


def _joined(lines: list[list[str]]) -> Iterator[list[str]]:
    if lines:
        yield ["".join(pieces) for pieces in zip(*lines, strict=False)]
