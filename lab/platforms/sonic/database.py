"""CONFIG_DB, and what the switch's daemons make of it."""

import json
from collections.abc import Iterator

from lab import ranges
from lab.shell_switch import Tree
from lab.wire import PortView

# The size and pause threshold of a lossless group on an SN2700, by speed and cable length.
_LOOKUP = {
    ("25000", "5m"): ("49152", "29696"),
    ("25000", "40m"): ("51200", "31744"),
    ("25000", "300m"): ("67584", "48128"),
    ("100000", "5m"): ("50176", "30720"),
    ("100000", "40m"): ("58368", "38912"),
    ("100000", "300m"): ("123904", "104448"),
}


def load(text: str) -> Tree:
    """Each Redis key with its fields, from a file in either of the two layouts."""
    keys: Tree = {}
    for name, content in json.loads(text).items():
        keys |= {name: content} if "|" in name else {f"{name}|{key}": row for key, row in content.items()}
    return keys


def as_json(keys: Tree) -> str:
    tables: Tree = {}
    for name in sorted(keys):
        table, _, key = name.partition("|")
        tables.setdefault(table, {})[key] = keys[name]
    return json.dumps(tables, indent=4) + "\n"


def rows(keys: Tree, table: str) -> Iterator[tuple[str, dict[str, str]]]:
    prefix = f"{table}|"
    return ((name.removeprefix(prefix), row) for name, row in keys.items() if name.startswith(prefix))


def channel_of(keys: Tree, port: str) -> str | None:
    pairs = (key.split("|") for key, _ in rows(keys, "PORTCHANNEL_MEMBER"))
    return next((channel for channel, member in pairs if member == port), None)


def interface_row(keys: Tree, name: str) -> dict[str, str] | None:
    return keys.get(f"PORT|{name}", keys.get(f"PORTCHANNEL|{name}"))


def memberships(keys: Tree, name: str) -> dict[int, str]:
    return {
        int(key.split("|")[0].removeprefix("Vlan")): row["tagging_mode"]
        for key, row in rows(keys, "VLAN_MEMBER")
        if key.endswith(f"|{name}")
    }


def priorities(keys: Tree, port: str, field: str = "pfc_enable") -> frozenset[int]:
    listed = keys.get(f"PORT_QOS_MAP|{port}", {}).get(field)
    return ranges.expand(listed, 0, 7) if listed else frozenset()


def derive_headroom(keys: Tree, port: str) -> None:
    """What buffermgrd does in the traditional model. It adds groups, and never takes an old one away."""
    metadata, row = keys.get("DEVICE_METADATA|localhost", {}), keys.get(f"PORT|{port}", {})
    speed, cable = row.get("speed", ""), keys.get("CABLE_LENGTH|AZURE", {}).get(port, "")
    idle = row.get("admin_status") != "up" and "mlnx" in metadata.get("platform", "")
    if metadata.get("buffer_model") == "dynamic" or idle or (speed, cable) not in _LOOKUP:
        return
    name, (size, xoff) = f"pg_lossless_{speed}_{cable}_profile", _LOOKUP[speed, cable]
    profile = {"pool": "ingress_lossless_pool", "xon": "19456", "xoff": xoff, "size": size, "dynamic_th": "0"}
    keys.setdefault(f"BUFFER_PROFILE|{name}", profile)
    for group in filter(None, ranges.compress(priorities(keys, port)).split(",")):
        keys[f"BUFFER_PG|{port}|{group}"] = {"profile": name}


def _referred(keys: Tree, table: str, reference: str) -> dict[str, str]:
    row: dict[str, str] = keys.get(f"{table}|{reference.strip('[]').split('|')[-1]}", {})
    return row


def _by_index(keys: Tree, table: str, port: str) -> dict[int, dict[str, str]]:
    return {index: row for span, row in rows(keys, f"{table}|{port}") for index in ranges.expand(span, 0, 15)}


def view(keys: Tree, port: str) -> PortView:
    """A priority is lossless only if its class reaches a paused group that has headroom."""
    row, bound = keys[f"PORT|{port}"], keys.get(f"PORT_QOS_MAP|{port}", {})
    holder = channel_of(keys, port) or port
    vlans = memberships(keys, holder)

    def numbers(table: str, field: str) -> dict[int, int]:
        return {int(key): int(value) for key, value in _referred(keys, table, bound.get(field, "")).items()}

    groups, queues = numbers("TC_TO_PRIORITY_GROUP_MAP", "tc_to_pg_map"), _by_index(keys, "QUEUE", port)
    with_headroom = {
        group
        for group, entry in _by_index(keys, "BUFFER_PG", port).items()
        if entry["profile"] == "NULL" or "xoff" in _referred(keys, "BUFFER_PROFILE", entry["profile"])
    }
    paused = priorities(keys, port)
    return PortView(
        enabled=row.get("admin_status") == "up",
        speed_mbps=int(row.get("speed", 25_000)),
        mtu=int((interface_row(keys, holder) or {}).get("mtu", 9100)),
        tagged_vlans=frozenset(vlan for vlan, mode in vlans.items() if mode == "tagged"),
        untagged_vlan=next((vlan for vlan, mode in vlans.items() if mode == "untagged"), None),
        dscp_map=numbers("DSCP_TO_TC_MAP", "dscp_to_tc_map"),
        pcp_map=numbers("DOT1P_TO_TC_MAP", "dot1p_to_tc_map"),
        pfc=frozenset(each for each in paused & with_headroom if groups.get(each) == each),
        ecn=frozenset(
            each
            for each, queue in numbers("TC_TO_QUEUE_MAP", "tc_to_queue_map").items()
            if _referred(keys, "WRED_PROFILE", queues.get(queue, {}).get("wred_profile", "")).get("ecn")
            in ("ecn_all", "ecn_green")
        ),
        watchdog=f"PFC_WD|{port}" in keys and bool(paused & priorities(keys, port, "pfcwd_sw_enable")),
    )
