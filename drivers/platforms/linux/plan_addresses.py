"""Plans a port's storage addresses."""

from collections.abc import Collection, Iterator
from ipaddress import ip_interface

from drivers.drafting import Refusal
from drivers.platforms.linux import commands
from drivers.platforms.linux.draft import HostDraft
from drivers.platforms.linux.model import Host
from lossless.state import Address
from lossless.steps import Impact, Step, effects_between
from lossless.wanted import Wanted


def refuse_unsafe(host: Host, top: str, wanted: Wanted) -> None:
    own = {top, *host.vlans(top)}
    for address in _missing(host, top, wanted):
        new, name = ip_interface(address.cidr), _link_for(host, top, address)
        for other, link in host.links.items():
            held = [ip_interface(cidr) for cidr in link.cidrs]
            if link.management and any(each.network.overlaps(new.network) for each in held):
                raise Refusal(
                    f"{new} is in the management subnet on {other}. Give storage a subnet of its own."
                )
            if other not in own and any(each.ip == new.ip for each in held):
                raise Refusal(f"{other} already has {new.ip}. Choose another address for {top}.")
        if name:
            link = host.links[name]
            for reason, holds in (
                ("carries management", link.management),
                ("belongs to a bridge", link.bridged),
                ("is shut down", not link.up),
            ):
                if holds:
                    raise Refusal(
                        f"Dropless does not add {new} to {name}, which {reason}. Add it in the host's "
                        "network configuration and plan again."
                    )


def ask_to_remove(draft: HostDraft, top: str, wanted: Wanted, ours: Collection[str]) -> None:
    """An address that the network manager gave would be back after the next reboot."""
    host = draft.host
    foreign = [(name, cidr) for name, cidr in _replaced(host, top, wanted) if cidr not in ours]
    if not foreign:
        return
    before, addresses = draft.settings(host.family(top)), host.addresses(top)
    for name, cidr in foreign:
        host.links[name].cidrs = tuple(each for each in host.links[name].cidrs if each != cidr)
        host.links[name].addressed = bool(host.links[name].cidrs)
    listed = " and ".join(f"{cidr} from {name}" for name, cidr in foreign)
    draft.steps.append(
        Step(
            title=f"Remove {listed}",
            kind="manual",
            instructions=(
                f"Log out of storage on this port. Then remove {listed} in the host's network configuration "
                "(netplan, NetworkManager or ifupdown), keeping the interface, and apply the configuration."
            ),
            impact=Impact.BRIEF_LOSS,
            ports=tuple(before),
            effects=effects_between(before, draft.settings(before)),
            address_effects=draft.moved(top, addresses),
        )
    )


def plan_addresses(draft: HostDraft, top: str, wanted: Wanted) -> None:
    """The old address goes first: deleting a subnet's first address deletes the later ones too."""
    for name, cidr in _replaced(draft.host, top, wanted):
        draft.change(
            commands.delete_address(name, cidr), commands.add_address(name, cidr), impact=Impact.BRIEF_LOSS
        )
    for address in _missing(draft.host, top, wanted):
        link = _link_for(draft.host, top, address)
        if link is None:
            raise Refusal(f"{top} has no VLAN {address.vlan} for {address.cidr}.")
        draft.change(commands.add_address(link, address.cidr), commands.delete_address(link, address.cidr))


def _missing(host: Host, top: str, wanted: Wanted) -> list[Address]:
    return [address for address in wanted.addresses if address not in host.addresses(top)]


def _link_for(host: Host, top: str, address: Address) -> str | None:
    links = {None: top} | {link.vlan: name for name, link in host.vlans(top).items()}
    return links.get(address.vlan)


def _replaced(host: Host, top: str, wanted: Wanted) -> Iterator[tuple[str, str]]:
    """The addresses, with their interfaces, that share a subnet with one that is to be added."""
    subnets = [ip_interface(address.cidr).network for address in _missing(host, top, wanted)]
    for name in (top, *host.vlans(top)):
        for cidr in host.links[name].cidrs:
            kept = Address(cidr=cidr, vlan=host.links[name].vlan) in wanted.addresses
            if not kept and any(ip_interface(cidr).network.overlaps(subnet) for subnet in subnets):
                yield name, cidr
