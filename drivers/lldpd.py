"""Reads the neighbours that lldpd reports, on a host or a switch."""

from collections import defaultdict
from ipaddress import ip_address
from typing import Any

from drivers.replies import words
from lossless.state import Neighbour


def parse_neighbours(document: Any) -> dict[str, list[Neighbour]]:
    """`lldpcli -f json0`, in which everything is a list, however many there are."""
    heard = defaultdict(list)
    for entry in (entry for group in document["lldp"] for entry in group.get("interface", ())):
        # lldpd can also listen to CDP, which would show one switch twice.
        if entry.get("via", "LLDP") == "LLDP":
            chassis, port = entry.get("chassis", [{}])[0], entry.get("port", [{}])[0]
            managed = sorted(_values(chassis, "mgmt-ip"), key=lambda text: ip_address(text).version)
            heard[entry["name"]].append(
                Neighbour(
                    system_name=_first(_values(chassis, "name")),
                    chassis_id=_first(_values(chassis, "id")),
                    port_id=_first(_values(port, "id")),
                    port_description=_first(_values(port, "descr")),
                    management_address=_first(managed),
                )
            )
    return heard


def _values(holder: dict[str, Any], key: str) -> list[str]:
    return [text for each in holder.get(key, ()) if (text := words(each.get("value")))]


def _first(values: list[str]) -> str | None:
    return values[0] if values else None
