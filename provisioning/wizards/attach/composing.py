"""Turns the wizard's answers into a proposed intent, refusing whatever could not work."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_interface
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError

from core.access import Actor, Right
from core.errors import field_errors
from drivers.registry import DRIVERS
from inventory import intents, snapshots
from inventory.models import Fabric
from lossless.goals import WantedAttachment, goals_by_device, wanted_attachments
from lossless.intent import Attachment, Intent, Member, Network, Subnet
from lossless.profile import Profile
from lossless.steps import DevicePlan
from lossless.storage import is_nvme
from lossless.subnets import parse_ip
from lossless.topology import Topology
from lossless.values import PortRef
from lossless.ways import Switches
from provisioning import changes
from provisioning.models import Change
from provisioning.wizards.attach.offers import DESIGNS, Ends, unmet
from provisioning.wizards.base import refuse

SIDES = "ABCD"


class End(NamedTuple):
    """A port, and its address with a prefix length or a dotted mask."""

    port: str
    address: str


class Path(NamedTuple):
    """One side: a port of the host, and the target's ports that it is to reach."""

    host: End
    target: Sequence[End]
    vlan: int | None = None
    tagged: bool = True


@dataclass(frozen=True, kw_only=True)
class Answers:
    host: str
    target: str
    protocol: str
    # One of the fabric's profiles by name, or a key of `DESIGNS`, which `priority` and `mtu` adjust.
    profile: str
    priority: int | None = None
    mtu: int | None = None
    paths: Sequence[Path] = ()
    volumes: Sequence[str] = ()
    io_queues: int | None = None
    stornext: bool = False
    confirmed: Mapping[str, object] = field(default_factory=dict)


def attach(actor: Actor, fabric: Fabric, *, reason: str = "", ticket: str = "", **answers: Any) -> Change:
    actor.require(Right.OPERATE, fabric.pk)
    given = Answers(**answers)
    proposal = Proposal(Ends(snapshots.snapshot_of(fabric), given.host, given.target), given)
    ids = intents.port_ids(fabric)
    vouched = [
        f"{each.label}: {given.confirmed[each.key]}." if each.least else f"{each.label}."
        for each in proposal.vouched_for
    ]
    reason = reason or f"Attach {given.host} to {given.target}"
    return changes.propose(
        actor,
        fabric,
        intent=proposal.intent,
        scope={"ports": [ids[ref] for ref in proposal.ports]},
        reason=f"{reason}\nVouched for: {' '.join(vouched)}" if vouched else reason,
        ticket=ticket,
    )


def require_protocol(ends: Ends, protocol: str) -> None:
    if why := ends.protocols()[protocol]:
        refuse("protocol", why)
    kind = "nqn" if is_nvme(protocol) else "iqn"
    if name := getattr(ends.storage("host"), kind):
        for other, state in ends.snapshot.states.items():
            if other != ends.host and (getattr(state.storage, kind, None) or "").lower() == name.lower():
                message = f"{ends.host} and {other} have the same {kind.upper()}, {name}. Give each its own."
                refuse("host", message)
    for each in ends.snapshot.intent.attachments:
        if (each.host, each.target) == (ends.host, ends.target) and each.protocol != protocol:
            message = f"{each.host} is attached to {each.target} by another protocol, and would see each volume twice."
            refuse("protocol", message)


def design_of(ends: Ends, protocol: str, key: str, priority: int | None, mtu: int | None) -> Profile:
    own = {profile.name: profile for profile in ends.snapshot.intent.profiles}
    if (chosen := own.get(key) or DESIGNS.get(key)) is None:
        refuse("profile", f"Choose one of: {', '.join(ends.designs(protocol))}.")
    if why := ends.against_design(protocol, chosen):
        refuse("profile", why)
    if priority and chosen.flow_control != "pfc":
        refuse("priority", f"{chosen.name} has no PFC, so it has no lossless priority.")
    classes = tuple(
        each.replace(priority=priority) if priority and each.purpose == "storage" else each
        for each in chosen.classes
    )
    adjusted = chosen.replace(classes=classes, mtu=mtu or chosen.mtu)
    with field_errors(skip=99):
        Profile.model_validate(adjusted.model_dump())
    if own.get(chosen.name, adjusted) != adjusted:
        refuse(
            "profile", f"The fabric has {chosen.name} already, with another priority or MTU. Use it as it is."
        )
    return adjusted


def require_options(ends: Ends, answers: Answers, profile: Profile) -> None:
    if wrong := unmet(ends.prerequisites(answers.protocol, profile), answers.confirmed):
        raise ValidationError({f"confirmed.{key}": why for key, why in wrong.items()})
    if missing := set(answers.volumes) - set(ends.storage("target").volumes or ()):
        refuse(
            "volumes", f"{ends.target} offers no volume {min(missing)} to map. Dropless never creates one."
        )
    for name in ("io_queues", "stornext"):
        if getattr(answers, name) and not is_nvme(answers.protocol):
            refuse(name, "This applies to NVMe only.")


class Proposal:
    """Worked out from stored reads, so it contacts no device. Raises ValidationError."""

    def __init__(self, ends: Ends, answers: Answers) -> None:
        self.ends, self.answers = ends, answers
        self.topology = Topology(ends.snapshot)
        self._switches = Switches(self.topology)
        require_protocol(ends, answers.protocol)
        self.profile = design_of(ends, answers.protocol, answers.profile, answers.priority, answers.mtu)
        require_options(ends, answers, self.profile)
        self.vouched_for = ends.prerequisites(answers.protocol, self.profile)
        if not 1 <= len(answers.paths) <= len(SIDES):
            refuse("paths", f"Give 1 to {len(SIDES)} sides.")
        # Every port that the change may touch.
        self.ports: list[PortRef] = []
        self._given: dict[PortRef, Member] = {}
        self._networks = {network.name: network for network in ends.snapshot.intent.networks}
        self._used: list[Network] = []
        for index, path in enumerate(answers.paths):
            self._add(f"paths.{index}", path)
        self.intent = self._intent()
        self.plans = self._plans()

    @property
    def wanted(self) -> WantedAttachment:
        everything = wanted_attachments(self.intent, self.ends.snapshot.states)
        return next(each for each in everything if each.attachment == self.intent.attachments[-1])

    def _add(self, where: str, path: Path) -> None:
        if not path.target:
            refuse(f"{where}.target", f"Choose a port of {self.ends.target} for this side.")
        host = self._member(f"{where}.host", "host", path.host)
        targets = [self._member(f"{where}.target.{n}", "target", end) for n, end in enumerate(path.target)]
        network = self._network(where, path, host, targets)
        members = {each.ref: each for each in network.members}
        for number, target in enumerate(targets):
            for ref in (host.ref, *self._between(where, number, host.ref, target.ref), target.ref):
                member = members.get(ref, Member(device=ref.device, port=ref.port))
                members[ref] = (
                    member.replace(address=self._given[ref].address) if ref in self._given else member
                )
                self.ports.append(ref)
        self._networks[network.name] = network.replace(members=tuple(members.values()))
        self._used.append(network)

    def _member(self, where: str, role: str, end: End) -> Member:
        device = getattr(self.ends, role)
        if why := self.ends.against_port(role, end.port, self.profile):
            refuse(f"{where}.port", why)
        try:
            with field_errors():
                member = Member(device=device, port=end.port, address=end.address)
        except ValidationError:
            message = "Give a port's address with its prefix length or mask, as in 192.0.2.10/24."
            refuse(f"{where}.address", f"{end.address[:60] or 'Nothing'} is not usable. {message}")
        if member.ref in self._given:
            refuse(f"{where}.port", f"{member.ref} is on another side already.")
        holders = self._holders[_ip(end.address.strip())]
        for holder in holders:
            if holder not in (member.ref, PortRef(device, "")):
                address = ip_interface(end.address.strip()).ip
                refuse(f"{where}.address", f"{address} is taken by {str(holder).strip()}.")
        holders.append(member.ref)
        self._given[member.ref] = member
        return member

    @cached_property
    def _holders(self) -> dict[object, list[PortRef]]:
        found = defaultdict(list)
        for holder, held in self._addresses():
            found[_ip(held)].append(holder)
        return found

    def _addresses(self) -> Iterator[tuple[PortRef, str]]:
        """Every address that is in use or intended. The port is empty where it is not known."""
        for name, state in self.ends.snapshot.states.items():
            yield from ((PortRef(name, p.name), each.cidr) for p in state.ports for each in p.addresses)
            yield from ((PortRef(name, f"VLAN {each.vlan}"), each.cidr) for each in state.gateways)
            portals = (state.storage.portals if state.storage else None) or ()
            yield from ((PortRef(name, each.port), each.address) for each in portals)
        intended = (member for network in self.ends.snapshot.intent.networks for member in network.members)
        yield from ((each.ref, each.address) for each in intended if each.address)

    def _network(self, where: str, path: Path, host: Member, targets: Sequence[Member]) -> Network:
        """The one that has the host's subnet already, or a new one."""
        cidr = ip_interface(host.address or "").network
        if self.profile.marking == "pcp" and not (path.vlan and path.tagged):
            refuse(f"{where}.vlan", "802.1p travels in the VLAN tag, so this design needs a tagged VLAN.")
        if path.vlan is None and any(far.device not in self.topology.ends for far in self.facing(host.ref)):
            refuse(
                f"{where}.vlan", "Give the VLAN that the switches carry this side in, even if it is untagged."
            )
        subnet = Subnet(cidr=cidr, vlan=path.vlan, tagged=path.tagged)
        network = self._holding(where, subnet) or self._new_network(subnet)
        if any(each.name == network.name for each in self._used):
            refuse(f"{where}.host.address", "Each side needs a subnet of its own.")
        for number, target in enumerate(targets):
            if ip_interface(target.address or "").network not in {each.cidr for each in network.subnets}:
                refuse(
                    f"{where}.target.{number}.address",
                    f"{target.address} is not in the host's subnet, {cidr}.",
                )
        return network

    def _holding(self, where: str, subnet: Subnet) -> Network | None:
        for network in self._networks.values():
            for each in network.subnets:
                if not (each.cidr and subnet.cidr and each.cidr.version == subnet.cidr.version):
                    continue
                if not each.cidr.overlaps(subnet.cidr):
                    continue
                if each.cidr != subnet.cidr:
                    refuse(f"{where}.host.address", f"The mask is wrong: {network.name} has {each.cidr}.")
                if any(used.name == network.name for used in self._used):
                    return network
                if each != subnet:
                    tag = "tagged" if each.tagged else "untagged"
                    refuse(f"{where}.vlan", f"{network.name} has {each.cidr} on VLAN {each.vlan}, {tag}.")
                if network.profile != self.profile.name:
                    message = (
                        f"{each.cidr} is in {network.name}, which follows {network.profile}. Choose that."
                    )
                    refuse("profile", message)
                return network
        return None

    def _new_network(self, subnet: Subnet) -> Network:
        taken = {network.side for network in self._used}
        side = next(each for each in SIDES if each not in taken)
        name = f"{self.ends.target[:40]} {side}"
        name += f" {subnet.cidr}" if name in self._networks else ""
        return Network(name=name, side=side, profile=self.profile.name, subnets=(subnet,))

    def facing(self, ref: PortRef) -> list[PortRef]:
        far_end = self.topology.far_end
        return [far_end[wire] for wire in self.topology.wires(ref) if wire in far_end]

    def _between(self, where: str, number: int, host: PortRef, target: PortRef) -> list[PortRef]:
        """The switch ports on every shortest way from one to the other."""
        for place, ref in ((f"{where}.host.port", host), (f"{where}.target.{number}.port", target)):
            if not self.facing(ref):
                refuse(place, f"No cable is known on {ref}. Add it under the fabric's Cables.")
        starts, ends = self.facing(host), self.facing(target)
        if target in starts:
            return []
        hops = [*starts, *ends]
        for start in starts:
            for end in ends:
                ways = self._switches.ways(start.device, end.device)
                if not ways:
                    message = f"No known cables between readable switches join {host} to {target}."
                    refuse(f"{where}.target.{number}.port", message)
                hops += self._switches.ports_along(ways)
        return sorted(set(map(self.topology.logical, hops)))

    def _intent(self) -> Intent:
        answers, now = self.answers, self.ends.snapshot.intent
        earlier = next(
            (a for a in now.attachments if (a.host, a.target) == (answers.host, answers.target)), None
        )
        names = (*(earlier.networks if earlier else ()), *(network.name for network in self._used))
        with field_errors():
            attachment = Attachment.model_validate(
                (earlier.model_dump() if earlier else {})
                | {name: getattr(answers, name) for name in _OF_ATTACHMENT}
                | {"networks": tuple(dict.fromkeys(names))}
            )
        with field_errors(skip=99):
            return now.having(
                profiles=(*(each for each in now.profiles if each.name != self.profile.name), self.profile),
                networks=self._networks.values(),
                attachments=(*(each for each in now.attachments if each != earlier), attachment),
            )

    def _plans(self) -> dict[str, DevicePlan]:
        """What the two ends' drivers would do. The change plans again, from fresh reads."""
        states = self.ends.snapshot.states
        goals, plans = goals_by_device(self.intent, states), {}
        is_new = self.wanted.attachment not in self.ends.snapshot.intent.attachments
        for name in (self.ends.host, self.ends.target):
            ports = {port: each for port, each in goals[name].ports.items() if (name, port) in self._given}
            goal = goals[name].replace(
                ports=ports, attachments=(self.wanted.replace(is_new=is_new),), cluster=None
            )
            plans[name] = DRIVERS[states[name].platform].plan_goal(states[name], goal)
        if refusals := [f"{name}: {why}" for name, plan in plans.items() for why in plan.refusals]:
            raise ValidationError({"paths": refusals})
        return plans


_OF_ATTACHMENT = ("host", "target", "protocol", "volumes", "io_queues", "stornext")


def _ip(text: str) -> object:
    ip = parse_ip(text)
    return ip.bits, ip.number
