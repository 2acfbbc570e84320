"""Finds the subnet that an address lies in, at a cost that does not grow with the number of subnets."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_interface
from typing import NamedTuple

from lossless.intent import Subnet
from lossless.state import Address


class Ip(NamedTuple):
    bits: int
    number: int
    prefix_length: int
    link_local: bool


@lru_cache(maxsize=65_536)
def parse_ip(cidr: str) -> Ip:
    """Remembered, because every evaluation meets the same addresses and parsing is slow."""
    interface = ip_interface(cidr)
    return Ip(interface.max_prefixlen, int(interface), interface.network.prefixlen, interface.is_link_local)


class SubnetIndex:
    def __init__(self, subnets: Iterable[Subnet]) -> None:
        # By address size and prefix length, then by the prefix itself.
        self._tables: dict[tuple[int, int], dict[int, list[Subnet]]] = defaultdict(lambda: defaultdict(list))
        for subnet in subnets:
            if cidr := subnet.cidr:
                prefix = int(cidr.network_address) >> (cidr.max_prefixlen - cidr.prefixlen)
                self._tables[cidr.max_prefixlen, cidr.prefixlen][prefix].append(subnet)

    def __bool__(self) -> bool:
        return bool(self._tables)

    def holding(self, address: Address) -> list[Subnet]:
        ip = parse_ip(address.cidr)
        return [
            subnet
            for (bits, length), table in self._tables.items()
            if bits == ip.bits
            for subnet in table.get(ip.number >> (bits - length), ())
        ]
