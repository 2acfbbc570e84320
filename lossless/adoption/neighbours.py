"""Devices that LLDP hears and the inventory lacks. All that they say of themselves is untrusted."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from ipaddress import ip_address

from lossless.links import strangers
from lossless.state import State
from lossless.values import PortRef, Value


class Offer(Value):
    """`key` names it for as long as its name and address stay the same."""

    key: str
    name: str
    # Empty unless it advertises an address at which a device could be managed.
    address: str
    heard_on: tuple[PortRef, ...]


def offers(states: Mapping[str, State], listed: Collection[str] = ()) -> list[Offer]:
    """`listed` names every device in the inventory, read or not."""
    known = {name.casefold() for name in listed}
    heard: dict[tuple[str, str], list[PortRef]] = defaultdict(list)
    speakers = list(strangers(states))
    named = {port for port, each in speakers if each.system_name}
    for port, neighbour in speakers:
        name = _as_name(neighbour.system_name or neighbour.chassis_id or "")
        # A card's firmware is a second, nameless speaker beside its host.
        if not name or (port in named and not neighbour.system_name):
            continue
        if known.isdisjoint((name.casefold(), name.casefold().partition(".")[0])):
            heard[name, _as_address(neighbour.management_address or "")].append(port)
    return [
        Offer(
            key=hashlib.sha256(f"{name}\n{address}".encode()).hexdigest()[:16],
            name=name,
            address=address,
            heard_on=tuple(ports),
        )
        for (name, address), ports in sorted(heard.items())
    ]


def _as_name(text: str) -> str:
    return "".join(filter(str.isprintable, text)).strip()[:100]


def _as_address(text: str) -> str:
    """Never a host name, which would be looked up, nor a link-local address, as metadata services have."""
    try:
        address = ip_address(text.strip())
    except ValueError:
        return ""
    address = getattr(address, "ipv4_mapped", None) or address
    unusable = address.is_link_local or address.is_multicast or address.is_unspecified or address.is_reserved
    return "" if unusable or getattr(address, "scope_id", None) else str(address)
