"""Reads counters. PFC frames and ECN marks are left out: the layout of their replies is not known."""

import re

from drivers.access import Channel
from drivers.dell import cli
from drivers.dell.polling import Totals, lossless_ports, tidy, uptime_seconds
from drivers.platforms.os10.reading import INTERFACES, by_port
from drivers.replies import Replies, whole_number
from lossless.counters import Counter, Counters
from lossless.state import Port, State
from lossless.values import known

_TAGS = {
    Counter.RX_BYTES: "in-octets",
    Counter.TX_BYTES: "out-octets",
    Counter.RX_DROPS: "in-discards",
    Counter.TX_DROPS: "out-discards",
    Counter.RX_ERRORS: "in-errors",
    Counter.TX_ERRORS: "out-errors",
    Counter.CRC_ERRORS: "ether-crc-align-errors",
    Counter.RX_PAUSE: "pause-rx-pkts",
    Counter.TX_PAUSE: "pause-tx-pkts",
}
# Queue, packets, bytes, dropped packets and dropped bytes.
_QUEUE_ROW = re.compile(r"^([0-7]) +[0-9]+ +([0-9]{1,20}) +([0-9]{1,20}) +[0-9]+ *$", re.MULTILINE)


def poll(channel: Channel, state: State) -> Counters:
    replies = Replies(channel, cli.show)
    rows = {name: row for name, row in by_port(replies, INTERFACES).items() if name.startswith("ethernet")}
    ports = {
        name: {
            counter.value: count
            for counter, tag in _TAGS.items()
            if (count := whole_number(row.findtext(f"statistics/{tag}"))) is not None
        }
        for name, row in rows.items()
    }
    tidy(replies, INTERFACES, state, ports)
    for port in lossless_ports(
        state, {name for name, row in rows.items() if row.findtext("oper-status") == "up"}
    ):
        ports[port.name] |= _by_priority(replies, port)
    return Counters(ports=ports, uptime_seconds=uptime_seconds(replies), problems=tuple(replies.problems))


def _by_priority(replies: Replies, port: Port) -> Totals:
    command = f"show queuing statistics interface {port.name.replace('ethernet', 'ethernet ')}"
    text = replies.text(command)
    rows = {int(queue): (int(sent), int(dropped)) for queue, sent, dropped in _QUEUE_ROW.findall(text or "")}
    if len(rows) < 8:
        if text is not None:
            replies.note(command, "gave a reply that is empty, cut short or unfamiliar")
        return {}
    queues = known(port.in_force.queue_map) or {}
    # A queue's counts go to one priority: a paused one if it has any, else the lowest.
    ranked = (*sorted(queues, reverse=True), *(known(port.in_force.pfc_priorities) or ()))
    priorities = {queues[each]: each for each in ranked if each in queues}
    return {
        counter.on(priority): rows[queue][column]
        for queue, priority in priorities.items()
        for column, counter in enumerate((Counter.TX_BYTES, Counter.TX_DROPS))
    }
