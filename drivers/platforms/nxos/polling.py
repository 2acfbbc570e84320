"""Reads counters. One that the switch does not report is left out, never 0."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from drivers.access import Channel
from drivers.platforms.nxos import cli, names
from drivers.platforms.nxos.reading import INTERFACES, VERSION, by_port, version_reply
from drivers.replies import Replies, whole_number
from drivers.shell_switch.session import queue_priorities
from lossless.counters import GAUGES, Counter, Counters
from lossless.state import Settings, State
from lossless.values import known

PFC_DETAIL = "show interface priority-flow-control detail | json"
QUEUES = "show queuing interface | json"
WATCHDOG = "show queuing pfc-queue detail | json"

_PORT_COUNTERS: dict[str, str] = {
    Counter.RX_BYTES: "eth_inbytes",
    Counter.TX_BYTES: "eth_outbytes",
    Counter.RX_DROPS: "eth_indiscard",
    Counter.TX_DROPS: "eth_outdiscard",
    Counter.RX_ERRORS: "eth_inerr",
    Counter.TX_ERRORS: "eth_outerr",
    Counter.CRC_ERRORS: "eth_crc",
    Counter.LINK_FLAPS: "eth_reset_cntr",
    Counter.RX_PAUSE: "eth_inpause",
    Counter.TX_PAUSE: "eth_outpause",
}
# By a row's type and unit: its counter, and that counter's name for each priority.
_QUEUE_COUNTERS = {
    label: (counter, [counter.on(priority) for priority in range(8)])
    for label, counter in {
        ("Tx", "Byts"): Counter.TX_BYTES,
        ("ECN", "Pkts"): Counter.ECN_MARKS,
        ("WRED/AFD & Tail Drop", "Pkts"): Counter.TX_DROPS,
        ("Dropped", "Pkts"): Counter.TX_DROPS,
        ("Q Depth", "Byts"): Counter.TX_QUEUE_DEPTH,
    }.items()
}
# The port has no figure of its own for these, so its queues' are added up.
_ONLY_IN_QUEUES = {Counter.ECN_MARKS, Counter.TX_QUEUE_DEPTH}
_QUEUE_COLUMNS = ("eq-uc-stat-value", "eq-oobfc-uc-stat-value", "eq-mc-stat-value")
# The port's total is its link-level pause frames and its PFC frames together.
_PAUSES = {
    name: key
    for counter, side in ((Counter.RX_PAUSE, "rx"), (Counter.TX_PAUSE, "tx"))
    for name, key in (
        (counter.value, f"{side}-stats"),
        *((counter.on(priority), f"{side}_ppp_cos_{priority}") for priority in range(8)),
    )
}
_PORT_NAME = re.compile(r"Ethernet[0-9]{1,6}(?:/[0-9]{1,6}){1,2}")
_UPTIME_SECONDS = {"days": 86_400, "hrs": 3600, "mins": 60, "secs": 1}

Totals = dict[str, int]


def poll(channel: Channel, state: State) -> Counters:
    replies = Replies(channel, cli.show)
    settings = {port.name: port.in_force for port in state.ports}
    watching = any(each.watchdog is True for each in settings.values())
    replies.fetch_together([VERSION, INTERFACES, PFC_DETAIL, QUEUES, *[WATCHDOG] * watching], cli.SEPARATOR)
    ports: dict[str, Totals] = defaultdict(dict)
    for name, row in (by_port(replies, INTERFACES, "interface", "interface") or {}).items():
        _add_each(ports[name], row, _PORT_COUNTERS)
    for name, row in (by_port(replies, PFC_DETAIL, "pfc_interface", "if_name_str") or {}).items():
        _add_each(ports[name], row, _PAUSES)
    for name, row in _queuing_rows(replies, QUEUES, may_be_empty=False):
        _add_queues(ports[name], row, settings.get(name) or Settings())
    if watching:
        for name, row in _queuing_rows(replies, WATCHDOG, may_be_empty=True):
            for stat in cli.rows(row, "qosgrp_stats", "qosgrp_stats_entry"):
                _add(ports[name], Counter.WATCHDOG_EVENTS, stat.get("q-shutdown"))
    uptime = _uptime(version_reply(replies) or {})
    return Counters(
        ports={name: totals for name, totals in ports.items() if totals and names.is_data_port(name)},
        uptime_seconds=uptime,
        problems=tuple(replies.problems),
    )


def _add(totals: Totals, name: str, value: object) -> None:
    if (number := whole_number(value)) is not None:
        totals[name] = totals.get(name, 0) + number


def _add_each(totals: Totals, row: Mapping[str, Any], keys: Mapping[str, str]) -> None:
    for name, key in keys.items():
        _add(totals, name, row.get(key))


def _queuing_rows(replies: Replies, command: str, *, may_be_empty: bool) -> list[tuple[str, dict[str, Any]]]:
    document = replies.json(command, may_be_empty=may_be_empty)
    # The watchdog's reply has the port's name inside a sentence.
    found = [
        (name[0], row)
        for row in cli.module_rows(document, "queuing_interface")
        if (name := _PORT_NAME.search(str(row.get("if_name_str"))))
    ]
    if document is not None and not found and not may_be_empty:
        replies.note(command, "listed no ports")
    return found


def _add_queues(totals: Totals, row: Mapping[str, Any], settings: Settings) -> None:
    priorities, paused = queue_priorities(settings), known(settings.pfc_priorities) or ()
    for queue in cli.rows(row, "qosgrp_egress_stats"):
        group = whole_number(queue.get("eq-qosgrp"))
        priority = None if group is None else priorities.get(group)
        for stat in cli.rows(queue, "qosgrp_egress_stats_entry"):
            label = str(stat.get("eq-stat-type")), str(stat.get("eq-stat-units"))
            if label not in _QUEUE_COUNTERS:
                continue
            counter, by_priority = _QUEUE_COUNTERS[label]
            count = _sum_of_columns(stat)
            if count is None:
                continue
            if counter in _ONLY_IN_QUEUES:
                totals[counter] = totals.get(counter, 0) + count
            # Each series costs disk, and a lossy queue's depth at one instant says little.
            if priority is not None and (priority in paused or counter not in GAUGES):
                totals[by_priority[priority]] = totals.get(by_priority[priority], 0) + count


def _sum_of_columns(stat: Mapping[str, Any]) -> int | None:
    total = None
    for column in _QUEUE_COLUMNS:
        if column in stat and (count := whole_number(stat[column])) is not None:
            total = (total or 0) + count
    return total


def _uptime(version: Mapping[str, Any]) -> int | None:
    total = 0
    for unit, seconds in _UPTIME_SECONDS.items():
        count = whole_number(version.get(f"kern_uptm_{unit}"))
        if count is None:
            return None
        total += count * seconds
    return total
