"""Reads interfaces, addresses and LLDP neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from ipaddress import ip_address, ip_interface
from typing import Any

from drivers.platforms.linux.model import Link
from drivers.replies import mac_address, words
from lossless.state import Address, Neighbour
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
