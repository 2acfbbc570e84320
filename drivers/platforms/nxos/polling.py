"""Reads counters. One that the switch does not report is left out, never 0."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from drivers.access import Channel
from drivers.platforms.nxos import cli, names
from drivers.platforms.nxos.reading import INTERFACES, VERSION, by_port, version_reply
from drivers.replies import Replies, whole_number
from lossless.counters import Counter, Counters
from lossless.state import Settings, State
from lossless.values import known

PFC_DETAIL = "show interface priority-flow-control detail | json"
QUEUES = "show queuing interface | json"
WATCHDOG = "show queuing pfc-queue detail | json"

_PORT_COUNTERS = {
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
_QUEUE_COUNTERS = {
    "Tx Byts": Counter.TX_BYTES,
    "ECN Pkts": Counter.ECN_MARKS,
    "WRED/AFD & Tail Drop Pkts": Counter.TX_DROPS,
    "Dropped Pkts": Counter.TX_DROPS,
}
_QUEUE_COLUMNS = ("eq-uc-stat-value", "eq-oobfc-uc-stat-value", "eq-mc-stat-value")
_UPTIME_SECONDS = {"days": 86_400, "hrs": 3600, "mins": 60, "secs": 1}

Totals = dict[str, int]


def poll(channel: Channel, state: State) -> Counters:
    replies = Replies(channel, cli.show)
    settings = {port.name: port.in_force for port in state.ports}
    watching = any(each.watchdog is True for each in settings.values())
    replies.fetch_together([VERSION, INTERFACES, PFC_DETAIL, QUEUES, *[WATCHDOG] * watching], cli.SEPARATOR)
    ports: dict[str, Totals] = defaultdict(dict)
    for name, row in (by_port(replies, INTERFACES, "interface", "interface") or {}).items():
        for counter, key in _PORT_COUNTERS.items():
            _add(ports[name], counter.value, [row.get(key)])
    for name, row in (by_port(replies, PFC_DETAIL, "pfc_interface", "if_name_str") or {}).items():
        _add_pauses(ports[name], row)
    for name, row in _queuing_rows(replies, QUEUES, may_be_empty=False):
        _add_queues(ports[name], row, settings.get(name, Settings()))
    if watching:
        for name, row in _queuing_rows(replies, WATCHDOG, may_be_empty=True):
            stats = cli.rows(row, "qosgrp_stats", "qosgrp_stats_entry")
            _add(ports[name], Counter.WATCHDOG_EVENTS.value, [each.get("q-shutdown") for each in stats])
    uptime = _uptime(version_reply(replies) or {})
    return Counters(
        ports={name: totals for name, totals in ports.items() if totals and names.is_data_port(name)},
        uptime_seconds=uptime,
        problems=tuple(replies.problems),
    )


def _add(totals: Totals, name: str, values: Iterable[object]) -> None:
    if numbers := [number for value in values if (number := whole_number(value)) is not None]:
        totals[name] = totals.get(name, 0) + sum(numbers)


def _add_pauses(totals: Totals, row: Mapping[str, Any]) -> None:
    """The port's total is its link-level pause frames and its PFC frames together."""
    for counter, side in ((Counter.RX_PAUSE, "rx"), (Counter.TX_PAUSE, "tx")):
        _add(totals, counter.value, [row.get(f"{side}-stats")])
        for priority in range(8):
            _add(totals, counter.on(priority), [row.get(f"{side}_ppp_cos_{priority}")])


def _queuing_rows(replies: Replies, command: str, *, may_be_empty: bool) -> list[tuple[str, dict[str, Any]]]:
    document = replies.json(command, may_be_empty=may_be_empty)
    # The watchdog's reply has the port's name inside a sentence.
    found = [
        (name[0], row)
        for row in cli.module_rows(document, "queuing_interface")
        if (name := re.search(r"Ethernet[0-9]{1,6}(?:/[0-9]{1,6}){1,2}", str(row.get("if_name_str"))))
    ]
    if document is not None and not found and not may_be_empty:
        replies.note(command, "listed no ports")
    return found


def _add_queues(totals: Totals, row: Mapping[str, Any], settings: Settings) -> None:
    groups = known(settings.queue_map) or {priority: priority for priority in range(8)}
    # A queue's counts go to one priority: a paused one if it has any, else the lowest.
    priorities = {
        groups[each]: each
        for each in (*sorted(groups, reverse=True), *(known(settings.pfc_priorities) or ()))
    }
    for queue in cli.rows(row, "qosgrp_egress_stats"):
        group = whole_number(queue.get("eq-qosgrp"))
        for stat in cli.rows(queue, "qosgrp_egress_stats_entry"):
            counter = _QUEUE_COUNTERS.get(f"{stat.get('eq-stat-type')} {stat.get('eq-stat-units')}")
            values = [stat.get(column) for column in _QUEUE_COLUMNS]
            if counter and group in priorities:
                _add(totals, counter.on(priorities[group]), values)
            if counter is Counter.ECN_MARKS:
                _add(totals, counter.value, values)


def _uptime(version: Mapping[str, Any]) -> int | None:
    total = 0
    for unit, seconds in _UPTIME_SECONDS.items():
        count = whole_number(version.get(f"kern_uptm_{unit}"))
        if count is None:
            return None
        total += count * seconds
    return total
