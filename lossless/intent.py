"""What a fabric is meant to be: its profiles, and the networks that apply them to ports."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, Self

from pydantic import Field, IPvAnyNetwork, JsonValue, model_validator

from lossless.profile import Name, Profile, refuse
from lossless.values import PortRef, Value, VlanId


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


class Intent(Value):
    profiles: tuple[Profile, ...] = ()
    networks: tuple[Network, ...] = ()

    def profile_of(self, network: Network) -> Profile:
        return next(profile for profile in self.profiles if profile.name == network.profile)

    def memberships(self) -> Iterator[tuple[Network, PortRef]]:
        return ((network, member.ref) for network in self.networks for member in network.members)

    def with_profile(self, profile: Profile, *, replacing: str | None = None) -> "Intent":
        """Add or replace a profile. Networks follow one that is renamed."""
        old = replacing or profile.name
        return Intent(
            profiles=(*(each for each in self.profiles if each.name != old), profile),
            networks=tuple(
                each.replace(profile=profile.name) if each.profile == old else each for each in self.networks
            ),
        )

    def applying(self, profile: Profile, networks: Collection[str]) -> "Intent":
        """Add or replace a profile, and have the named networks follow it."""
        return Intent(
            profiles=(*(each for each in self.profiles if each.name != profile.name), profile),
            networks=tuple(
                each.replace(profile=profile.name) if each.name in networks else each
                for each in self.networks
            ),
        )

    def with_network(self, network: Network, *, replacing: str | None = None) -> "Intent":
        """Add or replace a network. Ports that stay keep what they have adopted."""
        others = (each for each in self.networks if each.name != (replacing or network.name))
        return Intent(profiles=self.profiles, networks=(*others, network)).with_adopted(self.adopted())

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
            )
        )

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        for field, names in (
            ("profiles", [profile.name for profile in self.profiles]),
            ("networks", [network.name for network in self.networks]),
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
        return self

    def _check_network(self, index: int, network: Network) -> None:
        if all(profile.name != network.profile for profile in self.profiles):
            refuse(("networks", index, "profile"), f"There is no profile named {network.profile}.")
        if len({member.ref for member in network.members}) != len(network.members):
            refuse(("networks", index, "members"), "A port is listed twice.")
        all_tagged = bool(network.subnets) and all(subnet.tag for subnet in network.subnets)
        if self.profile_of(network).marking == "pcp" and not all_tagged:
            message = f"802.1p travels in the VLAN tag, so the network {network.name} needs a tagged VLAN."
            refuse(("networks", index, "subnets"), message)
