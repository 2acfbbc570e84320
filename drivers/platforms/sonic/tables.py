"""Turns CONFIG_DB's JSON into a tree of the tables that Dropless uses. The others can hold secrets."""

import re
from collections.abc import Iterator
from typing import Any

from drivers.config_text import expand_numbers
from drivers.shell_switch.switch import Tree, at

# A port's fields in PORT_QOS_MAP, and the table that each refers to.
MAPS = {
    "dscp_to_tc_map": "DSCP_TO_TC_MAP",
    "dot1p_to_tc_map": "DOT1P_TO_TC_MAP",
    "tc_to_queue_map": "TC_TO_QUEUE_MAP",
    "tc_to_pg_map": "TC_TO_PRIORITY_GROUP_MAP",
    "pfc_to_queue_map": "MAP_PFC_PRIORITY_TO_QUEUE",
}
# Set in the tree when a key names several ports, as releases before 2019 allowed.
GROUPED = "grouped keys"

_SINGLE = {
    *MAPS.values(), "PORT", "PORT_QOS_MAP", "PORTCHANNEL", "VLAN", "SCHEDULER", "WRED_PROFILE", "PFC_WD",
    "BUFFER_POOL", "BUFFER_PROFILE", "CABLE_LENGTH", "DEVICE_METADATA", "MCLAG_DOMAIN", "MGMT_PORT",
    "DEFAULT_LOSSLESS_BUFFER_PARAMETER",
}  # fmt: skip
# Their keys have two parts, which become two levels. An interface's own row is under "".
_DOUBLE = {
    "QUEUE", "BUFFER_PG", "BUFFER_QUEUE", "PORTCHANNEL_MEMBER", "VLAN_MEMBER", "MCLAG_INTERFACE",
    "INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE", "MGMT_INTERFACE", "VLAN_SUB_INTERFACE",
}  # fmt: skip
_PORT_FIRST = ("VLAN_MEMBER", "MCLAG_INTERFACE")
_MAY_GROUP = ("PORT_QOS_MAP", "QUEUE", "BUFFER_PG", "BUFFER_QUEUE")
_OLD_REFERENCE = re.compile(r"\[[A-Z0-9_]+\|(.*)\]")


def read_tables(document: Any) -> Tree:
    """Takes nested tables, flat "TABLE|key" names or a Redis dump. Raises ValueError for anything else."""
    tree: Tree = {}
    for table, key, row in _rows(document):
        if not isinstance(row, dict):
            raise ValueError(f"{table} holds something other than rows")
        fields = {name: str(value) for name, value in row.items() if isinstance(value, str | int)}
        first, _, second = key.partition("|") if table in _DOUBLE else (key, "", "")
        if table in _PORT_FIRST:
            first, second = second, first
        names = first.split(",") if table in _MAY_GROUP else [first]
        if names[1:]:
            tree[GROUPED] = {}
        for name in names:
            rows = tree.setdefault(table, {})
            if table in _DOUBLE:
                rows.setdefault(name, {})[second] = fields
            else:
                rows[name] = fields
    if not tree.keys() & {"PORT", "PORT_QOS_MAP", "BUFFER_PG"}:
        raise ValueError("it has no PORT, PORT_QOS_MAP or BUFFER_PG table")
    return tree


def _rows(document: Any) -> Iterator[tuple[str, str, Any]]:
    for name, content in document.items() if isinstance(document, dict) else ():
        table, flat, key = name.partition("|")
        if table not in _SINGLE and table not in _DOUBLE:
            continue
        if not isinstance(content, dict):
            raise ValueError(f"{table} is not a table")
        if flat:
            yield table, key, content.get("value") if content.get("type") == "hash" else content
        else:
            yield from ((table, key, row) for key, row in content.items())


def referent(reference: str) -> str:
    """Old releases write "[SCHEDULER|name]" where newer ones write the name."""
    old = _OLD_REFERENCE.fullmatch(reference)
    return old[1] if old else reference


def follow(tree: Tree, table: str, reference: str | None) -> dict[str, str]:
    """The row that a field refers to. Empty without a reference, and ValueError for a broken one."""
    if not reference:
        return {}
    row: dict[str, str] | None = at(tree, table).get(referent(reference))
    if row is None:
        raise ValueError(f"{table} has no {referent(reference)[:40]!r}")
    return row


def spans(tree: Tree, table: str, port: str) -> dict[int, str]:
    """For each queue or group of a port, the key that covers it, such as "3-4"."""
    return {index: span for span in sorted(at(tree, table, port)) for index in expand_numbers(span, 63)}


def by_index(tree: Tree, table: str, port: str) -> dict[int, dict[str, str]]:
    return {index: tree[table][port][span] for index, span in spans(tree, table, port).items() if index < 8}
