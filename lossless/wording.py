"""Setting names and values as operators read them, in findings, previews and pages alike."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import Any

from lossless.state import Ecn
from lossless.values import UNSUPPORTED

SETTING_LABELS = {
    "mtu": "MTU",
    "lossless_mtu": "No-drop class MTU",
    "tagged_vlans": "Tagged VLANs",
    "untagged_vlan": "Untagged VLAN",
    "pfc_priorities": "PFC",
    "pause": "Global pause",
    "trust": "Trust",
    "pcp_map": "802.1p map",
    "dscp_map": "DSCP map",
    "queue_map": "Queue map",
    "ets_percent": "ETS",
    "strict_priorities": "Strict priorities",
    "ecn": "ECN",
    "watchdog": "PFC watchdog",
    "headroom_bytes": "Headroom",
    "willing": "DCBX willing",
    "sends_dcbx": "DCBX advertising",
    "transport": "RDMA transport",
    "rdma_priority": "RDMA priority",
    "rdma_dscp": "RDMA DSCP",
    "cnp_dscp": "CNP DSCP",
    "cluster_priority": "Cluster priority",
}
WORDS = {
    "pcp": "802.1p",
    "dscp": "DSCP",
    "roce_v1": "RoCE v1",
    "roce_v2": "RoCE v2",
    "iwarp": "iWARP",
    "tcp": "TCP",
    "pfc": "PFC",
    "global_pause": "global pause",
}


def ranges(numbers: Iterable[int]) -> str:
    """1, 2, 3, 7 as "1-3,7"."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return ",".join(str(run[0][1]) if len(run) == 1 else f"{run[0][1]}-{run[-1][1]}" for run in runs)


def describe(setting: str, value: Any) -> str:
    if value is None:
        return "unknown"
    if value == UNSUPPORTED:
        return UNSUPPORTED
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple | list):
        return ranges(value) or ("off" if setting == "pfc_priorities" else "none")
    if isinstance(value, dict):
        return _describe_table(setting, value)
    if setting == "untagged_vlan" and value == 0:
        return "none"
    return WORDS.get(value, str(value))


def _describe_table(setting: str, table: dict[int, Any]) -> str:
    if setting == "ecn":
        return (
            "; ".join(f"{priority}: {_describe_ecn(ecn)}" for priority, ecn in sorted(table.items())) or "off"
        )
    keys_by_value: dict[int, list[int]] = {}
    for key, value in sorted(table.items()):
        if value:
            keys_by_value.setdefault(value, []).append(key)
    template = "{}: {}%" if setting == "ets_percent" else "{} → {}"
    return "; ".join(template.format(ranges(keys), value) for value, keys in keys_by_value.items()) or "none"


def _describe_ecn(ecn: Ecn) -> str:
    if ecn.min_bytes is None or ecn.max_bytes is None:
        return "on"
    probability = "" if ecn.probability_percent is None else f" at {ecn.probability_percent}%"
    return f"{round(ecn.min_bytes / 1024)}-{round(ecn.max_bytes / 1024)} KB{probability}"


@lru_cache(maxsize=4096)
def natural(text: str) -> tuple[str | int, ...]:
    """A key that puts Ethernet1/9 before Ethernet1/10."""
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return tuple(int(part) if place % 2 else part for place, part in enumerate(parts))


def in_order(names: Iterable[str]) -> list[str]:
    return sorted(sorted(names), key=natural)


def listed(names: Iterable[object], most: int = 4) -> str:
    """Names for a sentence: "a, b and c", or "a, b, c, d and 9 more".

    Phrases with commas of their own are kept apart by semicolons.
    """
    items = list(names)
    words = [str(name) for name in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most} more")
    if len(words) > 1 and any(", " in word for word in words):
        return f"{'; '.join(words[:-1])}; and {words[-1]}"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def some(names: Iterable[str], most: int = 6) -> str:
    """The same for names that have no order of their own."""
    return listed(in_order(names), most)
