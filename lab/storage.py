"""Targets' portals and hosts' logins to them, in terms that no vendor owns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from lab.network import Network
from lab.wire import PortId

StorageProtocol = Literal["nvme_rdma", "nvme_tcp", "iser", "iscsi"]
# No path; nothing listening for that protocol; no such subsystem or target there; the host is not admitted.
Reason = Literal["unreachable", "refused", "unknown_name", "denied"]
ANYONE = "*"


@dataclass(frozen=True, slots=True, kw_only=True)
class Portal:
    """One subsystem or iSCSI target, listening on one address."""

    port: str
    # Without a prefix length. The port's `PortView` must hold it too.
    address: str
    protocols: tuple[StorageProtocol, ...]
    # Its NQN or IQN.
    name: str
    controller: str = ""
    # The volumes of each initiator that is admitted, by its NQN or IQN, or under `ANYONE`.
    hosts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def volumes_for(self, initiator: str) -> tuple[str, ...] | None:
        """None if the initiator is not admitted."""
        return self.hosts.get(initiator, self.hosts.get(ANYONE))


@dataclass(frozen=True, slots=True, kw_only=True)
class Login:
    """A host's connection to one portal."""

    protocol: StorageProtocol
    initiator: str
    address: str
    # The portal's name.
    name: str
    # The host's port, or its address without a prefix length. With neither, any that reaches the portal.
    port: str | None = None
    source: str | None = None
    # How long the host retries a lost path before it forgets the login. None is for ever.
    loss_timeout_seconds: int | None = None


class LoginError(Exception):
    """A host words this as its own tools would."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class Target(Protocol):
    name: str

    def portals(self) -> Sequence[Portal]: ...


class Storage:
    """Not thread-safe: callers hold the lab's lock, as every command does. Hosts are given by name."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._targets: dict[str, Target] = {}
        # Each host's logins, with the time since which each has had no path.
        self._held: dict[str, dict[Login, float | None]] = {}

    def add(self, target: Target) -> None:
        self._targets[target.name] = target

    # What a host calls.

    def discover(self, host: str, asking: Login) -> list[Portal]:
        """The portals of the target at `asking.address` that admit the host. `asking.name` is ignored."""
        self._network.forget_views(host)
        target, _ = self._listening(host, asking, steady=True)
        return [
            portal
            for portal in self._targets[target].portals()
            if asking.protocol in portal.protocols and portal.volumes_for(asking.initiator) is not None
        ]

    def connect(self, host: str, login: Login) -> None:
        """Raises `LoginError`. A login outwaits a flap, so a recovering port does not fail it."""
        # The command that is running may just have set the address.
        self._network.forget_views(host)
        self._reach(host, login, steady=True)
        self._held.setdefault(host, {})[login] = None

    def disconnect(self, host: str, login: Login) -> None:
        self._held.get(host, {}).pop(login, None)

    def amend(self, host: str, login: Login, changed: Login) -> None:
        """Give a login another timeout, without making it again."""
        self._held[host][changed] = self._held[host].pop(login)

    def restart(self, host: str, saved: Iterable[Login] = ()) -> None:
        """From `boot`: hold these logins alone. Each is retried as a lost path is."""
        self._held[host] = dict.fromkeys(saved)

    def logins(self, host: str) -> list[Login]:
        """What the host holds, live or retrying, oldest first."""
        self.expire()
        return list(self._held.get(host, ()))

    def portal_of(self, host: str, login: Login) -> Portal | None:
        """Where a login is live, or None while it is not."""
        reached = self._try(host, login, steady=False)
        return reached[1] if reached else None

    def live(self, host: str) -> list[Login]:
        return [login for login in self.logins(host) if self.portal_of(host, login)]

    # What a target calls.

    def sessions(self, target: str) -> list[tuple[Login, Portal]]:
        """The live logins to a target."""
        reached = ((login, self._try(host, login)) for host in self._held for login in self.logins(host))
        return [(login, found[1]) for login, found in reached if found and found[0] == target]

    # What the world calls around each change.

    def expire(self) -> None:
        now = self._network.clock()
        for held in self._held.values():
            for login, since in list(held.items()):
                timeout = login.loss_timeout_seconds
                if since is not None and timeout is not None and now - since >= timeout:
                    del held[login]

    def note_losses(self) -> None:
        for host, held in self._held.items():
            for login, since in held.items():
                if self._try(host, login, steady=True):
                    held[login] = None
                elif since is None:
                    held[login] = self._network.clock()

    def served(self) -> set[str]:
        """The hosts that have a live login."""
        return {host for host in self._held if self.live(host)}

    def cut_off(self, served_before: set[str]) -> set[str]:
        """Of those, the ones that still want storage and have none. Logging out of it all is no outage."""
        return {host for host in served_before if self.logins(host) and not self.live(host)}

    def _try(self, host: str, login: Login, *, steady: bool = False) -> tuple[str, Portal] | None:
        try:
            return self._reach(host, login, steady=steady)
        except LoginError:
            return None

    def _reach(self, host: str, login: Login, *, steady: bool) -> tuple[str, Portal]:
        target, portals = self._listening(host, login, steady=steady)
        portal = next((portal for portal in portals if portal.name == login.name), None)
        if portal is None:
            raise LoginError("unknown_name")
        if portal.volumes_for(login.initiator) is None:
            raise LoginError("denied")
        return target, portal

    def _listening(self, host: str, login: Login, *, steady: bool) -> tuple[str, list[Portal]]:
        far = self._far_end(host, login, steady=steady)
        portals = [
            portal
            for portal in self._targets[far.device].portals()
            if (portal.port, portal.address) == (far.port, login.address)
            and login.protocol in portal.protocols
        ]
        if not portals:
            raise LoginError("refused")
        return far.device, portals

    def _far_end(self, host: str, login: Login, *, steady: bool) -> PortId:
        network = self._network
        for end, own in network.endpoints(host):
            if login.port not in (None, end.port) or login.source not in (None, _bare(own.cidr)):
                continue
            for path in network.routes(end, own, steady=steady):
                far, tag = path[-1].receiver, path[-1].tag
                held = {(_bare(each.cidr), each.vlan) for each in network.view(far).addresses}
                if (login.address, tag) in held and network.too_small(path) is None:
                    return far
        raise LoginError("unreachable")


def _bare(cidr: str) -> str:
    return cidr.partition("/")[0]
