"""What a fabric is meant to be: its profiles, and the networks that apply them to ports."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from ipaddress import ip_interface
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, IPvAnyNetwork, JsonValue, model_validator

from lossless.profile import Name, Profile, refuse
from lossless.storage import RDMA_PROTOCOLS, StorageProtocol
from lossless.values import PortRef, Value, VlanId


def _interface(text: str) -> str:
    """Accepts a prefix length or a dotted mask."""
    if "/" not in text:
        raise ValueError("give the prefix length too, as in 192.0.2.10/24")
    address = ip_interface(text.strip())
    network = address.network
    if network.num_addresses > 2 and address.ip in (network.network_address, network.broadcast_address):
        raise ValueError(f"{address.ip} cannot be a port's address in {network}")
    return address.with_prefixlen


class Subnet(Value):
    """With `tagged` off, hosts send untagged frames, and `vlan` is the switch ports' access VLAN."""

    cidr: IPvAnyNetwork | None = None
    vlan: VlanId | None = None
    tagged: bool = True

    @property
    def tag(self) -> int | None:
        return self.vlan if self.tagged else None


class Member(Value):
    device: Name
    port: Name
    # A host's or target's address with its prefix length. Left out, the port keeps what it has.
    address: Annotated[str, AfterValidator(_interface)] | None = None
    # Values that were set outside the portal and accepted. The profile leaves each alone while it lasts.
    adopted: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def ref(self) -> PortRef:
        return PortRef(self.device, self.port)


class Network(Value):
    name: Name
    side: Name = "A"
    purpose: Literal["host_attach", "clustering"] = "host_attach"
    profile: Name
    subnets: tuple[Subnet, ...] = Field(default=(), max_length=1024)
    members: tuple[Member, ...] = ()

    def _subnet_of(self, cidr: str) -> Subnet | None:
        address = ip_interface(cidr).ip
        return next((each for each in self.subnets if each.cidr is None or address in each.cidr), None)

    def tag_for(self, cidr: str) -> int | None:
        subnet = self._subnet_of(cidr)
        return subnet.tag if subnet else None

    def holds(self, cidr: str, vlan: int | None) -> bool:
        """Whether an address that a port has on a VLAN is this network's."""
        subnet = self._subnet_of(cidr)
        return not self.subnets or (subnet is not None and (subnet.cidr is not None or subnet.tag == vlan))


class Attachment(Value):
    """A host's access to a target. Volumes must exist already: Dropless only ever maps them."""

    host: Name
    target: Name
    protocol: StorageProtocol
    networks: tuple[Name, ...] = Field(min_length=1)
    volumes: tuple[Name, ...] = ()
    # NVMe's default of one for each CPU can use up an adapter's memory regions.
    io_queues: int | None = Field(default=None, ge=1, le=1024)
    # How long a host retries a lost NVMe path, which it does every 10 s. Left out, as long as it can.
    loss_timeout_seconds: int | None = Field(default=None, ge=10, le=2_592_000, multiple_of=10)
    # Keep StorNext from seeing a volume over both SCSI and NVMe.
    stornext: bool = False

    @property
    def name(self) -> str:
        return f"{self.host} to {self.target}"


class Cluster(Value):
    """Devices that share a health gate or a settings owner. Its members' drivers say what `options` hold."""

    name: Name
    kind: Name
    members: tuple[Name, ...] = Field(min_length=1)
    options: dict[str, JsonValue] = Field(default_factory=dict)


class Intent(Value):
    profiles: tuple[Profile, ...] = ()
    networks: tuple[Network, ...] = ()
    clusters: tuple[Cluster, ...] = ()
    attachments: tuple[Attachment, ...] = ()

    def having(self, **parts: Iterable[Value]) -> "Intent":
        """Copy with some parts replaced, and validate the whole."""
        return Intent(**vars(self) | {name: tuple(part) for name, part in parts.items()})

    def profile_of(self, network: Network) -> Profile:
        return next(profile for profile in self.profiles if profile.name == network.profile)

    def memberships(self) -> Iterator[tuple[Network, PortRef]]:
        return ((network, member.ref) for network in self.networks for member in network.members)

    def with_profile(self, profile: Profile, *, replacing: str | None = None) -> "Intent":
        """Add or replace a profile. Networks follow one that is renamed."""
        old = replacing or profile.name
        return self.having(
            profiles=(*(each for each in self.profiles if each.name != old), profile),
            networks=tuple(
                each.replace(profile=profile.name) if each.profile == old else each for each in self.networks
            ),
        )

    def applying(self, profile: Profile, networks: Collection[str]) -> "Intent":
        """Add or replace a profile, and have the named networks follow it."""
        return self.having(
            profiles=(*(each for each in self.profiles if each.name != profile.name), profile),
            networks=tuple(
                each.replace(profile=profile.name) if each.name in networks else each
                for each in self.networks
            ),
        )

    def with_network(self, network: Network, *, replacing: str | None = None) -> "Intent":
        """Add or replace a network. Ports that stay keep what they have adopted."""
        others = (each for each in self.networks if each.name != (replacing or network.name))
        attachments = (
            each.replace(
                networks=tuple(network.name if name == replacing else name for name in each.networks)
            )
            for each in self.attachments
        )
        return self.having(networks=(*others, network), attachments=attachments).with_adopted(self.adopted())

    def with_adopted(self, adopted: Mapping[PortRef, dict[str, JsonValue]]) -> "Intent":
        """Replace what the given ports have adopted."""

        def changed(member: Member) -> Member:
            return member.replace(adopted=adopted.get(member.ref, member.adopted))

        networks = (each.replace(members=tuple(map(changed, each.members))) for each in self.networks)
        return self.replace(networks=tuple(networks))

    def adopted(self) -> dict[PortRef, dict[str, JsonValue]]:
        members = (member for network in self.networks for member in network.members)
        return {member.ref: member.adopted for member in members if member.adopted}

    def with_devices(self, names: Mapping[str, str]) -> "Intent":
        """Rename each member's device through `names`, dropping members that it does not list."""
        return self.replace(
            networks=tuple(
                network.replace(
                    members=tuple(
                        member.replace(device=names[member.device])
                        for member in network.members
                        if member.device in names
                    )
                )
                for network in self.networks
            ),
            clusters=tuple(
                cluster.replace(members=members)
                for cluster in self.clusters
                if (members := tuple(names[name] for name in cluster.members if name in names))
            ),
            attachments=tuple(
                each.replace(host=names[each.host], target=names[each.target])
                for each in self.attachments
                if each.host in names and each.target in names
            ),
        )

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        for field, names in (
            ("profiles", [profile.name for profile in self.profiles]),
            ("networks", [network.name for network in self.networks]),
            ("clusters", [cluster.name for cluster in self.clusters]),
            ("attachments", [attachment.name for attachment in self.attachments]),
        ):
            for index, name in enumerate(names):
                if name in names[:index]:
                    refuse((field, index, "name"), f"The name {name} is taken.")
        profile_of_port: dict[PortRef, str] = {}
        for index, network in enumerate(self.networks):
            self._check_network(index, network)
            for member in network.members:
                other = profile_of_port.setdefault(member.ref, network.profile)
                if other != network.profile:
                    message = f"{member.ref} already follows the profile {other}. A port can follow only one."
                    refuse(("networks", index, "members"), message)
        self._check_addresses()
        for index, attachment in enumerate(self.attachments):
            self._check_attachment(index, attachment)
        return self

    def _check_addresses(self) -> None:
        holders: dict[object, PortRef] = {}
        for index, network in enumerate(self.networks):
            subnets = {subnet.cidr for subnet in network.subnets if subnet.cidr}
            for member in (member for member in network.members if member.address):
                address = ip_interface(member.address or "")
                if subnets and address.network not in subnets:
                    refuse(
                        ("networks", index, "members"),
                        f"{address} on {member.ref} is in no subnet of {network.name}.",
                    )
                if (holder := holders.setdefault(address.ip, member.ref)) != member.ref:
                    refuse(
                        ("networks", index, "members"),
                        f"{address.ip} is given to both {holder} and {member.ref}.",
                    )

    def _check_attachment(self, index: int, attachment: Attachment) -> None:
        networks = {network.name: network for network in self.networks}
        for name in attachment.networks:
            if name not in networks:
                refuse(
                    ("attachments", index, "networks"),
                    f"{attachment.name} uses {name}, which is not a network.",
                )
            devices = {member.device for member in networks[name].members}
            for end in (attachment.host, attachment.target):
                if end not in devices:
                    refuse(
                        ("attachments", index, "networks"),
                        f"{attachment.name} needs a port of {end} in {name}.",
                    )
            if attachment.protocol in RDMA_PROTOCOLS and self.profile_of(networks[name]).transport == "tcp":
                refuse(
                    ("attachments", index, "protocol"),
                    f"{attachment.name} uses RDMA, but {name} is a TCP network.",
                )

    def _check_network(self, index: int, network: Network) -> None:
        if all(profile.name != network.profile for profile in self.profiles):
            refuse(("networks", index, "profile"), f"There is no profile named {network.profile}.")
        if len({member.ref for member in network.members}) != len(network.members):
            refuse(("networks", index, "members"), "A port is listed twice.")
        all_tagged = bool(network.subnets) and all(subnet.tag for subnet in network.subnets)
        if self.profile_of(network).marking == "pcp" and not all_tagged:
            message = f"802.1p travels in the VLAN tag, so the network {network.name} needs a tagged VLAN."
            refuse(("networks", index, "subnets"), message)
