"""Reads counters. OS9 has no count of ECN marks."""

import re

from drivers.access import Channel
from drivers.dell import cli
from drivers.dell.polling import Totals, lossless_ports, tidy, uptime_seconds
from drivers.platforms.os9.parser import Os9Parser
from drivers.platforms.os9.reading import INTERFACES, found, interface_blocks
from drivers.replies import Replies, whole_number
from lossless.counters import Counter, Counters
from lossless.state import State

# The word that follows each number.
_INPUT = {
    Counter.RX_BYTES: "bytes",
    Counter.RX_PAUSE: "throttles",
    Counter.CRC_ERRORS: "CRC",
    Counter.RX_DROPS: "discarded",
}
_OUTPUT = {Counter.TX_BYTES: "bytes", Counter.TX_PAUSE: "throttles", Counter.TX_DROPS: "discarded"}
# The columns are XOFF frames received, all frames received and all frames sent.
_PFC_ROW = re.compile(r"\bP([0-7]) +[0-9]{1,20} +([0-9]{1,20}) +([0-9]{1,20}) *$", re.MULTILINE)


def poll(channel: Channel, state: State) -> Counters:
    replies = Replies(channel, cli.show)
    blocks = interface_blocks(replies)
    ports = {
        name: _totals(text) for name, (_, text) in blocks.items() if Os9Parser.kind_of(name) == "physical"
    }
    tidy(replies, INTERFACES, state, ports)
    for port in lossless_ports(state, {name for name, (heading, _) in blocks.items() if heading[4] == "up"}):
        ports[port.name] |= _pauses(replies, f"show interfaces {port.name} pfc statistics")
    return Counters(ports=ports, uptime_seconds=uptime_seconds(replies), problems=tuple(replies.problems))


def _totals(block: str) -> Totals:
    received, _, sent = block.partition("Input Statistics:")[2].partition("Output Statistics:")
    return {
        counter.value: count
        for text, labels in ((received, _INPUT), (sent, _OUTPUT))
        for counter, label in labels.items()
        if (count := whole_number(found(rf" ([0-9]{{1,20}}) {label}\b", text))) is not None
    }


def _pauses(replies: Replies, command: str) -> Totals:
    text = replies.text(command)
    rows = {int(priority): (int(heard), int(sent)) for priority, heard, sent in _PFC_ROW.findall(text or "")}
    if len(rows) < 8:
        if text is not None:
            replies.note(command, "gave a reply that is empty, cut short or unfamiliar")
        return {}
    totals = {}
    for column, counter in enumerate((Counter.RX_PAUSE, Counter.TX_PAUSE)):
        totals[counter.value] = sum(row[column] for row in rows.values())
        totals |= {counter.on(priority): row[column] for priority, row in rows.items()}
    return totals
