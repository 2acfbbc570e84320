"""Bytes by port, from each canister's latest statistics file. It has no pause, mark or drop counter."""

import re
import shlex

from drivers.access import Channel
from drivers.platforms.flashsystem.cli import Listings, table
from drivers.platforms.flashsystem.model import Array
from drivers.platforms.flashsystem.read_service import SERVICE_NODES
from lossless.counters import Counter, Counters
from lossless.state import State

_ATTRIBUTE = re.compile(r'\b(\w{1,20})="([^"\n]{0,256})"')
# Besides hosts: external storage, the system's other nodes and partner systems.
_PEERS = ("cb", "lnb", "rmb")


def poll(channel: Channel, state: State) -> Counters:
    array, listings = Array.model_validate(state.native), Listings(channel)
    ports: dict[str, dict[str, int]] = {}
    if array.service_only:
        # A service address has no statistics, but it is worth knowing that it answers.
        listings.fetch([SERVICE_NODES])
        if listings.parse(SERVICE_NODES, table):
            ports = {name: {} for name in array.ports}
        return Counters(ports=ports, problems=tuple(listings.problems))
    if array.statistics_minutes is None:
        return Counters(
            ports={}, problems=("Statistics are off on the array. Turn them on with `startstats`.",)
        )
    commands = {node: f"svcinfo lsportstats -node {shlex.quote(node)}" for node in array.canisters}
    listings.fetch(commands.values())
    for node, command in commands.items():
        totals = listings.parse(command, totals_by_port) or {}
        ports |= {
            name: each for number, each in totals.items() if (name := f"{node}/{number}") in array.ports
        }
    return Counters(
        ports=ports, problems=tuple(listings.problems), refresh_seconds=array.statistics_minutes * 60
    )


def totals_by_port(text: str) -> dict[int, dict[str, int]]:
    """By Ethernet port id. A port may have an element for each protocol."""
    elements = [dict(_ATTRIBUTE.findall(each)) for each in text.split("<port ")[1:]]
    if not elements:
        raise ValueError("no port")
    ports: dict[int, dict[str, int]] = {}
    for element in elements:
        if element["type"] == "iSCSI" or element["type"].startswith("Eth_"):
            totals = ports.setdefault(int(element["type_id"]), {})
            for counter, way in ((Counter.RX_BYTES, "r"), (Counter.TX_BYTES, "t")):
                moved = int(element[f"hb{way}"]) + sum(int(element.get(peer + way, 0)) for peer in _PEERS)
                totals[counter] = totals.get(counter, 0) + moved
    return ports
