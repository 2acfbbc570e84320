"""Plans an interface's VLANs, its MTU, and the 802.1p priority that its VLANs give RDMA."""

from drivers.platforms.linux import commands
from drivers.platforms.linux.draft import HostDraft
from drivers.platforms.linux.model import EGRESS_KEYS, MLX4, Host, Link
from lossless.steps import Impact, Step, effects_between
from lossless.wanted import Wanted

_LONGEST_NAME = 15


def ask_for_vlans(draft: HostDraft, top: str, wanted: Wanted) -> None:
    """A VLAN that would take over traffic needs an address and a place in the host's own configuration."""
    host = draft.host
    missing, reason = _missing_vlans(host, top, wanted), _why_not_create(host, top, wanted)
    if not missing or not reason:
        return
    before, addresses = draft.settings(host.family(top)), host.addresses(top)
    for name, vlan in missing.items():
        cidrs = tuple(sorted(each.cidr for each in wanted.addresses if each.vlan == vlan))
        host.links[name] = Link(mtu=host.links[top].mtu, parent=top, vlan=vlan, cidrs=cidrs, addressed=True)
    host.links[top].addressed &= host.links[top].management
    listed = " and ".join(
        f"{name} ({', '.join((f'VLAN {vlan}', *host.links[name].cidrs))})" for name, vlan in missing.items()
    )
    draft.steps.append(
        Step(
            title=f"Create {', '.join(missing)}",
            kind="manual",
            instructions=(
                f"Dropless does not add a VLAN here, because {top} {reason}. In the host's network "
                f"configuration (netplan, NetworkManager or ifupdown), create {listed} on {top}, move or "
                "add the storage address to it, apply the configuration and reconnect storage on this port."
            ),
            impact=Impact.BRIEF_LOSS,
            ports=tuple(before),
            effects=effects_between(before, draft.settings(before)),
            address_effects=draft.moved(top, addresses),
        )
    )


def plan_mtu_and_vlans(draft: HostDraft, top: str, wanted: Wanted) -> None:
    host = draft.host
    if wanted.mtu is not None:
        _plan_mtu(draft, top, wanted, wanted.mtu)
    for name, vlan in _missing_vlans(host, top, wanted).items():
        draft.change(commands.add_vlan(top, name, vlan), f"ip link del dev {name}")


def plan_egress(draft: HostDraft, top: str, wanted: Wanted) -> None:
    """Every key that a ToS can choose is mapped, so the priority holds whatever ToS a connection asks for."""
    host, priority = draft.host, wanted.rdma_priority
    by_pcp = any(each.trust == "pcp" for each in draft.settings(host.physical(top)).values())
    if priority is None or not by_pcp or not any(rdma.is_roce for rdma in host.rdma_of(top)):
        return
    for name, link in _owned_vlans(host, top, wanted).items():
        old = {key: link.egress.get(key, 0) for key in EGRESS_KEYS if link.egress.get(key, 0) != priority}
        if old:
            draft.change(
                commands.egress_map(name, dict.fromkeys(old, priority)), commands.egress_map(name, old)
            )


def _owned_vlans(host: Host, top: str, wanted: Wanted) -> dict[str, Link]:
    tags = wanted.tagged_vlans or ()
    return {name: link for name, link in host.vlans(top).items() if link.vlan in tags and not link.management}


def _missing_vlans(host: Host, top: str, wanted: Wanted) -> dict[str, int]:
    present = {link.vlan for link in host.vlans(top).values()}
    return {_vlan_name(top, vlan): vlan for vlan in wanted.tagged_vlans or () if vlan not in present}


def _vlan_name(top: str, vlan: int) -> str:
    # The end of a long name is what tells two ports apart.
    return f"{top}.{vlan}"[-_LONGEST_NAME:].lstrip(".-")


def _why_not_create(host: Host, top: str, wanted: Wanted) -> str | None:
    link = host.links[top]
    unaddressed = set(_missing_vlans(host, top, wanted).values()) - {each.vlan for each in wanted.addresses}
    reasons = {
        "carries management": link.management,
        "belongs to a bridge": link.bridged,
        "is shut down": not link.up,
        "already has an address": bool(unaddressed)
        and any(each.addressed for each in (link, *host.vlans(top).values())),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _plan_mtu(draft: HostDraft, top: str, wanted: Wanted, size: int) -> None:
    host = draft.host
    largest = min(host.links[name].max_mtu or size for name in host.family(top))
    squeezed = [name for name, link in host.vlans(top).items() if link.management and link.mtu > size]
    if size > largest or squeezed:
        reason = f"It would lower the management VLAN {squeezed[0]} too." if squeezed else None
        for port in host.family(top):
            draft.limit(port, "mtu", reason or f"The adapter takes packets of at most {largest} bytes.")
        return
    # mlx4 stops and starts the port, where mlx5 only reopens its queues.
    restarts = any(host.nics[port].driver == MLX4 for port in host.physical(top))

    def resize(name: str, impact: Impact) -> None:
        if host.links[name].mtu != size:
            draft.change(commands.mtu(name, size), commands.mtu(name, host.links[name].mtu), impact=impact)

    # The kernel would lower these along with the port, but not raise them again on an undo.
    for name, link in host.vlans(top).items():
        if link.mtu > size:
            resize(name, Impact.BRIEF_LOSS)
    resize(top, Impact.LINK_FLAP if restarts else Impact.BRIEF_LOSS)
    for name in _owned_vlans(host, top, wanted):
        resize(name, Impact.BRIEF_LOSS)
