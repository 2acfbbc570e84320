"""The `ip` command: addresses as JSON, and changes to links."""

import json
from collections.abc import Callable
from ipaddress import ip_interface
from typing import Any

from lab.faults import Rejected
from lab.platforms.linux.kernel import Kernel, Link

MAX_NAME = 15


def addresses(kernel: Kernel, mac: Callable[[str], str], carrier: Callable[[str], bool]) -> str:
    """`ip -j -d address show`, with the fields that matter to storage."""
    shown = []
    for index, (name, link) in enumerate(kernel.links.items(), 2):
        running = link.up and carrier(name)
        flags = ["BROADCAST", "MULTICAST", *["UP"] * link.up, *["LOWER_UP"] * running]
        entry: dict[str, Any] = {
            "ifindex": index,
            **({"link": link.parent} if link.parent else {}),
            "ifname": name,
            "flags": ["NO-CARRIER"] * (link.up and not running) + flags,
            "mtu": link.mtu,
            **({"master": link.master} if link.master else {}),
            "operstate": "UP" if running else "DOWN",
            "link_type": "infiniband" if link.kind == "infiniband" else "ether",
            "address": mac(link.parent or name),
            "min_mtu": 68,
            "max_mtu": max_mtu(kernel, name),
            "addr_info": [_address(cidr) for cidr in link.addresses],
        }
        if info := _link_info(link):
            entry["linkinfo"] = info
        shown.append(entry)
    return json.dumps(shown, separators=(",", ":")) + "\n"


def max_mtu(kernel: Kernel, name: str) -> int:
    if name in kernel.nics:
        return kernel.nics[name].card.max_mtu
    return 65535 if kernel.links[name].kind in ("vlan", "bond") else 9000


def _address(cidr: str) -> dict[str, Any]:
    address = ip_interface(cidr)
    return {
        "family": "inet" if address.version == 4 else "inet6",
        "local": str(address.ip),
        "prefixlen": address.network.prefixlen,
        "scope": "link" if address.ip.is_link_local else "global",
    }


def _link_info(link: Link) -> dict[str, Any]:
    if link.kind == "vlan":
        data: dict[str, Any] = {"protocol": "802.1Q", "id": link.vlan, "flags": ["REORDER_HDR"]}
        if link.egress_map:
            data["egress_qos"] = [
                {"from": key, "to": value} for key, value in sorted(link.egress_map.items())
            ]
        return {"info_kind": "vlan", "info_data": data}
    if link.kind == "bond":
        return {"info_kind": "bond", "info_data": {"mode": "802.3ad"}}
    return {"info_slave_kind": "bond"} if link.master else {}


def change_link(kernel: Kernel, args: list[str]) -> None:
    """`ip link ...`. Raises OSError where the kernel refuses without a message of its own."""
    match args:
        case ["add", "link", parent, "name", name, "type", "vlan", "id", vlan]:
            _add_vlan(kernel, parent, name, vlan)
        case ["add", "link", parent, "name", name, "up", "type", "vlan", "id", vlan]:
            _add_vlan(kernel, parent, name, vlan).up = True
        case ["del" | "delete", "dev", name] | ["del" | "delete", name]:
            if _find(kernel, name).kind != "vlan":
                raise Rejected("RTNETLINK answers: Operation not supported\n", 2)
            del kernel.links[name]
        case ["set", "dev", name, "up" | "down" as state]:
            _find(kernel, name).up = state == "up"
        case ["set", "dev", name, "mtu", mtu]:
            _find(kernel, name)
            if _number(mtu, "mtu") < 68:
                raise Rejected("Error: mtu less than device minimum.\n", 2)
            if any(int(mtu) > max_mtu(kernel, each) for each in (name, *kernel.members(name))):
                raise Rejected("Error: mtu greater than device maximum.\n", 2)
            kernel.set_mtu(name, int(mtu))
        case ["set", "dev", name, "type", "vlan", "egress-qos-map", *mappings]:
            link = _find(kernel, name)
            if link.kind != "vlan":
                raise Rejected("RTNETLINK answers: Operation not supported\n", 2)
            for key, _, value in (mapping.partition(":") for mapping in mappings):
                link.egress_map[_number(key, "egress-qos-map")] = _number(value, "egress-qos-map") & 7
            # The kernel does not report an entry that maps to 0.
            link.egress_map = {key: value for key, value in link.egress_map.items() if value}
        case _:
            raise Rejected('Command line is not complete. Try option "help"\n', 255)


def change_address(kernel: Kernel, verb: str, cidr: str, name: str) -> None:
    """`ip address add|replace|del CIDR dev NAME`."""
    held = _find(kernel, name).addresses
    try:
        cidr = str(ip_interface(cidr))
    except ValueError:
        raise Rejected(f'Error: any valid prefix is expected rather than "{cidr}".\n') from None
    if verb == "del":
        if cidr not in held:
            raise Rejected("Error: ipv4: Address not found.\n", 2)
        held.remove(cidr)
    elif cidr not in held:
        held.append(cidr)
    elif verb == "add":
        raise Rejected("Error: ipv4: Address already assigned.\n", 2)


def _find(kernel: Kernel, name: str) -> Link:
    if name not in kernel.links:
        raise Rejected(f'Cannot find device "{name}"\n')
    return kernel.links[name]


def _number(text: str, meaning: str) -> int:
    if not text.isdecimal():
        raise Rejected(f'Error: argument "{text}" is wrong: Invalid "{meaning}" value\n', 255)
    return int(text)


def _add_vlan(kernel: Kernel, parent: str, name: str, vlan: str) -> Link:
    below = _find(kernel, parent)
    if len(name) > MAX_NAME:
        raise Rejected(f'Error: argument "{name}" is wrong: "name" not a valid ifname\n', 255)
    if _number(vlan, "id") > 4094:
        raise Rejected("Error: 8021q: Invalid VLAN id.\n", 2)
    if name in kernel.links:
        raise Rejected("RTNETLINK answers: File exists\n", 2)
    if any((link.parent, link.vlan) == (parent, int(vlan)) for link in kernel.links.values()):
        raise Rejected("Error: 8021q: VLAN device already exists.\n", 2)
    kernel.links[name] = Link(kind="vlan", parent=parent, vlan=int(vlan), mtu=below.mtu, up=False)
    return kernel.links[name]
