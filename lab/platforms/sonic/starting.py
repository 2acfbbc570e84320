"""Starting configurations: the stock one, one at random, and one ready for storage."""

import random

from lab.platforms.sonic import database
from lab.shell_switch import Tree
from lab.wire import Lossless, StoragePort

# Made up, so that a test can look for them where they must not be.
SECRETS = ("lab-T4cacs-key", "lab-s0nic-community")
_SAME = {str(number): str(number) for number in range(8)}


def _wred(low: int, high: int, percent: int) -> dict[str, str]:
    row = {"ecn": "ecn_all"}
    for colour in ("green", "yellow", "red"):
        row[f"wred_{colour}_enable"] = "true"
        row |= {f"{colour}_min_threshold": str(low), f"{colour}_max_threshold": str(high)}
        row[f"{colour}_drop_probability"] = str(percent)
    return row


def factory(hostname: str, mac: str, count: int, buffer_model: str) -> Tree:
    """An SN2700 after `config qos reload`. The last cage is split in two."""
    ports = [*(f"Ethernet{4 * cage}" for cage in range(count - 1)), f"Ethernet{4 * count - 6}"]
    special = {"3": "3", "4": "4", "5": "2", "8": "0", "46": "5", "48": "6"}
    keys: Tree = {
        "DEVICE_METADATA|localhost": {
            "hostname": hostname,
            "mac": mac,
            "hwsku": "Mellanox-SN2700",
            "platform": "x86_64-mlnx_msn2700-r0",
            "buffer_model": buffer_model,
        },
        "TACPLUS|global": {"passkey": SECRETS[0]},
        f"SNMP_COMMUNITY|{SECRETS[1]}": {"TYPE": "RO"},
        "MGMT_PORT|eth0": {"admin_status": "up", "alias": "eth0"},
        "MGMT_INTERFACE|eth0|127.0.0.1/8": {},
        "CABLE_LENGTH|AZURE": dict.fromkeys(ports, "5m"),
        "DSCP_TO_TC_MAP|AZURE": {str(dscp): "1" for dscp in range(64)} | special,
        "TC_TO_QUEUE_MAP|AZURE": dict(_SAME),
        "MAP_PFC_PRIORITY_TO_QUEUE|AZURE": dict(_SAME),
        "TC_TO_PRIORITY_GROUP_MAP|AZURE": dict.fromkeys(_SAME, "0") | {"3": "3", "4": "4", "7": "7"},
        "SCHEDULER|scheduler.0": {"type": "DWRR", "weight": "14"},
        "SCHEDULER|scheduler.1": {"type": "DWRR", "weight": "15"},
        "WRED_PROFILE|AZURE_LOSSLESS": _wred(1_048_576, 2_097_152, 5),
        "PFC_WD|GLOBAL": {"POLL_INTERVAL": "200"},
    }
    if buffer_model == "dynamic":
        keys["DEFAULT_LOSSLESS_BUFFER_PARAMETER|AZURE"] = {"default_dynamic_th": "0"}
    for side in ("ingress", "egress"):
        for kind, threshold in (("lossless", "7"), ("lossy", "3")):
            pool = f"{side}_{kind}_pool"
            keys[f"BUFFER_POOL|{pool}"] = {"type": side, "mode": "dynamic", "size": "3302912"}
            keys[f"BUFFER_PROFILE|{side}_{kind}_profile"] = {
                "pool": pool,
                "size": "0",
                "dynamic_th": threshold,
            }
    for port in ports:
        lane = int(port.removeprefix("Ethernet"))
        split = port in ports[-2:]
        keys[f"PORT|{port}"] = {
            "admin_status": "up",
            "alias": f"etp{lane // 4 + 1}" + ("ab"[lane % 4 // 2] if split else ""),
            "index": str(lane // 4 + 1),
            "lanes": ",".join(str(lane + offset) for offset in range(2 if split else 4)),
            "mtu": "9100",
            "speed": "25000",
        }
        maps = ("dscp_to_tc_map", "tc_to_queue_map", "tc_to_pg_map", "pfc_to_queue_map")
        lossless = {"pfc_enable": "3,4", "pfcwd_sw_enable": "3,4"}
        keys[f"PORT_QOS_MAP|{port}"] = dict.fromkeys(maps, "AZURE") | lossless
        for queue in range(7):
            marked = {"scheduler": "scheduler.1", "wred_profile": "AZURE_LOSSLESS"}
            keys[f"QUEUE|{port}|{queue}"] = marked if queue in (3, 4) else {"scheduler": "scheduler.0"}
        for span, kind in (("0-2", "lossy"), ("3-4", "lossless"), ("5-6", "lossy")):
            keys[f"BUFFER_QUEUE|{port}|{span}"] = {"profile": f"egress_{kind}_profile"}
        keys[f"BUFFER_PG|{port}|0"] = {"profile": "ingress_lossy_profile"}
        keys[f"BUFFER_PG|{port}|3-4"] = {"profile": "NULL"}
        database.derive_headroom(keys, port)
    return keys


def carry_storage(keys: Tree, port: str, storage: StoragePort) -> None:
    holder = database.channel_of(keys, port) or port
    keys[f"VLAN|Vlan{storage.vlan}"] = {"vlanid": str(storage.vlan)}
    for vlan, mode in database.memberships(keys, holder).items():
        if mode == "untagged" and not storage.tagged:
            del keys[f"VLAN_MEMBER|Vlan{vlan}|{holder}"]
    mode = "tagged" if storage.tagged else "untagged"
    keys[f"VLAN_MEMBER|Vlan{storage.vlan}|{holder}"] = {"tagging_mode": mode}
    row = database.interface_row(keys, holder) or {}
    row |= {"mtu": "9100" if storage.mtu > 1500 else "1500", "admin_status": "up"}
    if storage.tagged and "mode" in row:
        row["mode"] = "trunk"
    if storage.lossless:
        _make_lossless(keys, port, storage.lossless, "STORAGE")


def _make_lossless(keys: Tree, port: str, design: Lossless, name: str) -> None:
    own = str(design.priority)
    bound = dict.fromkeys(("tc_to_queue_map", "tc_to_pg_map", "pfc_to_queue_map"), name)
    keys[f"TC_TO_QUEUE_MAP|{name}"], keys[f"MAP_PFC_PRIORITY_TO_QUEUE|{name}"] = dict(_SAME), dict(_SAME)
    keys[f"TC_TO_PRIORITY_GROUP_MAP|{name}"] = dict.fromkeys(_SAME, "0") | {own: own}
    if design.marking == "dscp":
        marked = {str(design.dscp): own, str(design.cnp_dscp): "6"}
        keys[f"DSCP_TO_TC_MAP|{name}"] = {str(dscp): "0" for dscp in range(64)} | marked
        bound["dscp_to_tc_map"] = name
    else:
        keys[f"DOT1P_TO_TC_MAP|{name}"] = dict(_SAME)
        bound["dot1p_to_tc_map"] = name
    keys[f"PORT_QOS_MAP|{port}"] = bound | {"pfc_enable": own, "pfcwd_sw_enable": own}

    for key in [key for key in keys if key.startswith((f"QUEUE|{port}|", f"BUFFER_PG|{port}|"))]:
        del keys[key]
    keys[f"BUFFER_PG|{port}|0"] = {"profile": "ingress_lossy_profile"}
    keys[f"BUFFER_PG|{port}|{own}"] = {"profile": "NULL"}
    database.derive_headroom(keys, port)
    keys[f"SCHEDULER|{name}_strict"] = {"type": "STRICT"}
    keys[f"QUEUE|{port}|6"] = {"scheduler": f"{name}_strict"}
    shares = {design.priority: design.share_percent}
    if design.cluster_priority is not None:
        shares[design.cluster_priority] = design.cluster_percent
    for queue, weight in (shares | {0: 100 - sum(shares.values())}).items():
        keys[f"SCHEDULER|{name}_{weight}"] = {"type": "DWRR", "weight": str(weight)}
        keys[f"QUEUE|{port}|{queue}"] = {"scheduler": f"{name}_{weight}"}
    if design.ecn:
        low, high, percent = design.ecn
        keys[f"WRED_PROFILE|{name}"] = _wred(low * 1024, high * 1024, percent)
        keys[f"QUEUE|{port}|{own}"]["wred_profile"] = name
    if design.watchdog:
        keys[f"PFC_WD|{port}"] = {"action": "drop", "detection_time": "200", "restoration_time": "200"}


def randomise(keys: Tree, ports: list[str], chance: random.Random) -> None:
    old = Lossless(
        priority=chance.choice((3, 4, 5)),
        share_percent=chance.choice((20, 50, 70)),
        marking=chance.choice(("pcp", "dscp")),
        cluster_priority=chance.choice((None, 7)),
        ecn=chance.choice((None, (300, 300, 7))),
        watchdog=chance.random() < 0.5,
    )
    for port in ports[:4]:
        if chance.random() < 0.6:
            tenant = StoragePort(
                vlan=chance.choice((200, 210, 711)),
                tagged=chance.random() < 0.5,
                mtu=chance.choice((1500, 9000)),
            )
            carry_storage(keys, port, tenant)
        if chance.random() < 0.3 and "tagged" not in database.memberships(keys, port).values():
            keys[f"PORT|{port}"] |= {"mode": "access", "description": f"rack {chance.randrange(40)}"}
        if chance.random() < 0.3:
            _make_lossless(keys, port, old, "OLD")
        elif chance.random() < 0.4 and f"QUEUE|{port}|4" in keys:
            keys[f"QUEUE|{port}|3-4"] = keys.pop(f"QUEUE|{port}|4")
            keys.pop(f"QUEUE|{port}|3", None)
    if chance.random() < 0.5 and not database.channel_of(keys, ports[4]):
        keys["PORTCHANNEL|PortChannel1"] = {"admin_status": "up", "mtu": chance.choice(("1500", "9100"))}
        keys |= {f"PORTCHANNEL_MEMBER|PortChannel1|{port}": {} for port in ports[4:6]}
