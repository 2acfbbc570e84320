"""The values before and after an edit, as people read them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.utils import timezone

_FIELD_NAME = re.compile("[a-z][a-z0-9_]*")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_LABELS = {
    "a": "One end",
    "b": "Other end",
    "pin": "Confirmed key",
    "changes_enabled": "Changes allowed",
    "fabric_ids": "Fabrics",
    "is_active": "Active",
    "legacy_algorithms": "Old algorithms allowed",
}
_WORDS = {word.lower(): word for word in ("MTU", "MAC", "URL", "VLAN", "TLS", "NQN", "IQN", "RDMA", "SNMP")}
_WORDS |= {"seconds": "(s)", "mbps": "(Mb/s)", "metres": "(m)"}


def label(name: str) -> str:
    """`speed_mbps` as "Speed (Mb/s)". What is in words already stays as it is."""
    if not _FIELD_NAME.fullmatch(name):
        return name
    text = _LABELS.get(name) or " ".join(_WORDS.get(word, word) for word in name.split("_"))
    return text[0].upper() + text[1:]


def shown(values: Mapping[str, Any], name: str) -> str | None:
    """One side of a difference as text, or None if that side lacks it."""
    if name not in values:
        return None
    value = values[name]
    if value in (None, "", [], {}):
        return "(empty)"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(each, str | int) for each in value):
        return ", ".join(map(str, value))
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if _MOMENT.fullmatch(value):
        # Anybody can type what only looks like a time.
        with suppress(ValueError, OverflowError):
            return local_time(datetime.fromisoformat(value))
    return value.replace("_", " ") if name == "status" else value


def local_time(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
