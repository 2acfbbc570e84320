"""The edits that give a port its storage addresses."""

from collections.abc import Mapping
from ipaddress import IPv4Interface, IPv6Interface, ip_interface

from drivers.platforms.windows.cmdlets import Declined, edit, interface, literal
from drivers.platforms.windows.host import Host, Nic
from lossless.state import Address, Port
from lossless.steps import Edit

Interface = IPv4Interface | IPv6Interface


def address_edits(
    host: Host, ports: Mapping[str, Port], name: str, wanted: tuple[Address, ...]
) -> tuple[Nic, list[Edit]]:
    """The port afterwards, and the edits. An address that shares a new one's subnet is removed first."""
    nic = host.nics[name]
    held, asked = list(map(ip_interface, nic.addresses)), [ip_interface(each.cidr) for each in wanted]
    missing = [each for each in asked if each not in held]
    for address in missing:
        _require_safe(host, ports, nic, address)
    replaced = [
        each
        for each in held
        if each not in asked and any(each.network.overlaps(new.network) for new in missing)
    ]
    where = interface(nic.name, nic.index)

    def add(address: Interface) -> str:
        ip = literal(str(address.ip))
        return f"New-NetIPAddress {where} -IPAddress {ip} -PrefixLength {address.network.prefixlen}"

    def remove(address: Interface) -> str:
        return f"Remove-NetIPAddress {where} -IPAddress {literal(str(address.ip))} -Confirm:$false"

    edits = []
    # Adding an address would turn DHCP off anyway, and removing it would not turn it on again.
    if nic.dhcp and any(each.version == 4 for each in missing):
        call = f"Set-NetIPInterface {where} -AddressFamily IPv4 -Dhcp"
        edits.append(edit(f"{call} Disabled", f"{call} Enabled"))
        nic = nic.replace(dhcp=False)
    edits += (edit(remove(each), add(each)) for each in replaced)
    edits += (edit(add(each), remove(each)) for each in missing)
    kept = (each.with_prefixlen for each in (*held, *missing) if each not in replaced)
    return nic.replace(addresses=tuple(sorted(kept))), edits


def _require_safe(host: Host, ports: Mapping[str, Port], nic: Nic, address: Interface) -> None:
    assigned = any(
        intent.assigns_addresses and not set(intent.adapters).isdisjoint(host.beneath(nic.name))
        for intent in host.intents
    )
    for holds, reason in (
        (nic.under_switch, "it is under a virtual switch. Put one of its vNICs in the network"),
        (ports[nic.name].carries_management, "it carries management. Give storage a port or vNIC of its own"),
        (nic.leased, "it would lose the address that it has from DHCP. Turn DHCP off there first"),
        (assigned, "Network ATC assigns its addresses. Leave the address out"),
    ):
        if holds:
            raise Declined(f"Dropless does not give {address} to {nic.name}: {reason}.")
    for other in host.nics.values():
        for each in map(ip_interface, other.addresses if other.name != nic.name else ()):
            if each.ip == address.ip:
                raise Declined(f"{other.name} already has {each.ip}. Choose another address for {nic.name}.")
            if ports[other.name].carries_management and each.network.overlaps(address.network):
                raise Declined(
                    f"{address} is in the management subnet on {other.name}. Give storage a subnet of its own."
                )
