"""Reads interfaces, addresses and LLDP neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from ipaddress import ip_interface
from typing import Any

from drivers.platforms.linux.model import Link
from drivers.replies import mac_address
from lossless.state import Address
from lossless.values import Value


class Interface(Value):
    """One entry of `ip -j -d address show`."""

    name: str
    kind: str | None
    link_type: str | None
    aliases: tuple[str, ...]
    description: str
    mac: str | None
    carrier: bool
    master: str | None
    lower: str | None
    cidrs: tuple[str, ...]
    link: Link


def parse_interfaces(document: Any) -> dict[str, Interface]:
    found = (_interface(entry) for entry in document if entry)
    return {interface.name: interface for interface in found}


def _interface(entry: dict[str, Any]) -> Interface:
    info = entry.get("linkinfo", {})
    # VLAN 0 only carries a priority, and joins no VLAN.
    vlan = info["info_data"] if info.get("info_kind") == "vlan" and info["info_data"]["id"] else {}
    cidrs = tuple(
        str(ip_interface(f"{address['local']}/{address['prefixlen']}"))
        for address in entry.get("addr_info", ())
        # Privacy addresses come and go by themselves.
        if address.get("scope") == "global" and not address.get("temporary")
    )
    bonded = info.get("info_slave_kind") == "bond"
    return Interface(
        name=entry["ifname"],
        kind=info.get("info_kind"),
        link_type=entry.get("link_type"),
        aliases=entry.get("altnames", ()),
        description=entry.get("ifalias", ""),
        # A bond's members all take its address.
        mac=mac_address(entry.get("permaddr") or entry.get("address")),
        carrier="LOWER_UP" in entry["flags"],
        master=entry.get("master"),
        lower=entry.get("link"),
        cidrs=cidrs,
        link=Link(
            mtu=entry["mtu"],
            max_mtu=entry.get("max_mtu") or None,
            up="UP" in entry["flags"],
            bond=entry.get("master") if bonded else None,
            bridged="master" in entry and info.get("info_slave_kind") not in ("bond", "vrf"),
            parent=entry.get("link") if vlan else None,
            vlan=vlan.get("id"),
            egress={each["from"]: each["to"] for each in vlan.get("egress_qos", ()) if each["to"]},
            cidrs=tuple(sorted(cidrs)),
            addressed=bool(cidrs),
        ),
    )


def addresses_of(interfaces: Mapping[str, Interface], name: str) -> tuple[Address, ...]:
    above = [each for each in interfaces.values() if name in (each.name, each.link.parent)]
    return tuple(Address(cidr=cidr, vlan=each.link.vlan) for each in above for cidr in each.cidrs)


def holding(interfaces: Mapping[str, Interface], address: str) -> list[str]:
    return [
        name
        for name, each in interfaces.items()
        if each.link_type != "loopback" and any(cidr.partition("/")[0] == address for cidr in each.cidrs)
    ]


def and_beneath(interfaces: Mapping[str, Interface], names: Iterable[str]) -> set[str]:
    """These interfaces and all that their frames pass through: parents, and bond or bridge members."""
    below = defaultdict(list)
    for name, each in interfaces.items():
        below[name].append(each.lower or name)
        below[each.master or name].append(name)
    reached, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += below[name]
    return reached
