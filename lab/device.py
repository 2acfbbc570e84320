"""What every simulated device is, and what a platform must add."""

import hashlib
import random
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import ClassVar, Literal, TypeVar, cast

from lab.faults import Disconnect, Fault, Faults, Rejected
from lab.record import Command, Kind
from lab.session import Account, Result, Server, Session, Stdin
from lab.ssh import SshServer, new_host_key
from lab.storage import Portal
from lab.traffic import PortCounters
from lab.wire import Dcbx, Neighbour, PortId, PortView, StoragePort
from lab.world import World

T = TypeVar("T")


class LabDevice(ABC):
    """A device. Make one with `Lab.add`, which passes its extra keywords to the subclass.

    A platform writes the abstract methods, and sends every command that it receives through
    `perform`. All of it is ordinary code. A terminal's commands may run on the event loop, so only a
    fault may make them wait.
    """

    platform: ClassVar[str]
    role: ClassVar[Literal["switch", "host", "target"]]
    protocol = "ssh"
    legacy_ssh = False
    # What neighbours hear by LLDP.
    system_description = ""
    sends_lldp = True
    # Where its other controllers answer, if each has an address of its own.
    other_endpoints: "Sequence[LabDevice]" = ()

    username = "admin"
    # Assign another to either password to make the portal's the wrong one.
    password = "lab-Admin-pw1"
    read_only_username = "monitor"
    read_only_password = "lab-Monitor-pw1"

    def __init__(self, name: str, world: World) -> None:
        self.name = name
        self.world = world
        self.host = "127.0.0.1"
        self.port = 0
        # OpenSSH public keys that may log in to either account.
        self.authorized_keys: list[str] = []
        self.faults = Faults(world.lock)
        # Ports on which the card's firmware speaks LLDP too, beside the operating system.
        self.firmware_lldp: set[str] = set()
        self.commands: list[Command] = []
        # Each password tried: the user's name, and whether it was accepted.
        self.logins: list[tuple[str, bool]] = []
        self.answering = threading.Event()
        self.answering.set()
        self.drop_connections: Callable[[], object] = lambda: None
        self._booted = world.clock()

    # What a platform writes.

    @property
    @abstractmethod
    def data_ports(self) -> Sequence[str]:
        """The physical ports that can be cabled, as the device spells them."""

    @abstractmethod
    def running(self) -> object:
        """The whole running configuration, as a value that later changes do not alter."""

    @abstractmethod
    def saved(self) -> object:
        """What `running` would return after a reboot."""

    @abstractmethod
    def port_view(self, port: str) -> PortView:
        """May use `heard_dcbx`, but not `link_up`, `neighbour` or `counters`, which depend on it."""

    @abstractmethod
    def boot(self) -> None:
        """Replace the running configuration with the saved one. Callers use `reboot`."""

    @abstractmethod
    def randomise(self, chance: random.Random) -> None:
        """Take and save a random valid configuration, with unrelated objects. Callers use `scramble`."""

    @abstractmethod
    def configure_storage(self, port: str, storage: StoragePort) -> None:
        """Make a port carry storage, running and saved. Callers use `set_up_storage`."""

    def lldp_name(self) -> str:
        return self.name

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        """What a port tells its peer. Must come from configuration alone, never from `heard_dcbx`."""
        return None

    def portals(self) -> Sequence[Portal]:
        """Where a target listens now. Must come from its own state alone, never from `world.storage`."""
        return ()

    def rejection(self, line: str) -> Rejected:
        """How the device words an injected refusal."""
        return Rejected("Operation failed")

    def asks_login_in_terminal(self) -> bool:
        """Whether SSH lets anyone through to a session that asks for the user and password itself."""
        return False

    def open_session(self, account: Account) -> Session:
        """An interactive SSH login. See `lab.cli` and `lab.shell`."""
        raise Disconnect

    def execute(self, command: str, account: Account, stdin: Stdin) -> Result:
        """An SSH exec request."""
        return Result(self.open_session(account).run(command))

    def new_identity(self) -> bytes:
        """A new private host key. A device with its own server returns its key and certificate."""
        return new_host_key(legacy=self.legacy_ssh)

    async def serve(self, listener: socket.socket, identity: bytes) -> Server:
        """Start answering on a listening socket. This runs on the lab's event loop.

        A server calls `perform` from a thread (`asyncio.to_thread`), since it blocks.
        """
        server = SshServer(self)
        await server.start(listener, identity)
        return server

    def run_at_once(self, commands: Callable[[], object]) -> bool:
        """Run them if nothing can make them wait, which spares the event loop a thread. Says if it did."""
        if not self.world.lock.acquire(blocking=False):
            return False
        try:
            if unhindered := self.answering.is_set() and not self.faults.armed:
                commands()
            return unhindered
        finally:
            self.world.lock.release()

    # What a platform calls.

    def perform(
        self, line: str, kind: Kind, action: Callable[[], T], *, context: str = "", navigates: bool = False
    ) -> T | None:
        """Record one command and run `action` under the lab's lock, unless a fault says otherwise.

        Returns None if the line was accepted but ignored. Raises `Rejected`, from `action` or from a
        fault, and `Disconnect`. `navigates` marks a write that enters a mode, which is never ignored.
        Calls must not nest.
        """
        self.answering.wait()
        with self.world.lock:
            command = Command(
                order=next(self.world.order), device=self.name, line=line, kind=kind, context=context
            )
            self.commands.append(command)
            if self.world.record_limit:
                del self.commands[: -self.world.record_limit]
            faults = self.faults.due(line, kind, navigates=navigates)
        try:
            _interrupt(fault for fault in faults if not fault.after)
        except Disconnect:
            command.outcome = "lost"
            raise
        try:
            return self._apply(command, action, {fault.effect for fault in faults})
        except Rejected:
            command.outcome = "rejected"
            raise
        finally:
            _interrupt(fault for fault in faults if fault.after)

    def disturb(self, ports: Iterable[str] | None = None, *, flap: bool = False) -> None:
        """From within a write: these ports, or all, lose traffic for a moment.

        They count as down until this device is next read, or the clock passes `RECOVERY_SECONDS`. So
        changing two sides with no read between is always an outage, however the threads ran.
        """
        network = self.world.network
        for port in network.cables[self.name] if ports is None else ports:
            end = PortId(self.name, port)
            network.disturb(end)
            if flap and (far := network.peer(end)):
                self.world.traffic.add(end, "link_flaps", 1)
                self.world.traffic.add(far, "link_flaps", 1)

    def account(self, username: str) -> Account | None:
        accounts = (Account(self.username), Account(self.read_only_username, read_only=True))
        return next((account for account in accounts if account.username == username), None)

    def log_in(self, username: str, password: str) -> Account | None:
        account = self.account(username)
        expected = self.read_only_password if account and account.read_only else self.password
        accepted = account is not None and password == expected
        self.logins.append((username, accepted))
        return account if accepted else None

    def mac(self, port: str = "") -> str:
        """A stable, locally administered address for a port, or for the chassis."""
        return (b"\x02" + hashlib.sha256(f"{self.name} {port}".encode()).digest()[:5]).hex(":")

    def uptime_seconds(self) -> float:
        return self.world.clock() - self._booted

    def link_up(self, port: str) -> bool:
        with self.world.lock:
            return self.world.network.link_up(PortId(self.name, port))

    def counters(self, port: str) -> PortCounters:
        with self.world.lock:
            return self.world.traffic.counters(PortId(self.name, port))

    def neighbour(self, port: str) -> Neighbour | None:
        peer = self.peer(port)
        if peer is None or not peer[0].sends_lldp or not self.link_up(port):
            return None
        device, far_port = peer
        return Neighbour(
            system_name=device.lldp_name(),
            system_description=device.system_description,
            role=device.role,
            chassis_mac=device.mac(),
            port=far_port,
            port_mac=device.mac(far_port),
            management_address=device.host,
        )

    def neighbours(self, port: str) -> list[Neighbour]:
        """A card's firmware is a second speaker, which names itself by the port's address alone."""
        heard, peer = self.neighbour(port), self.peer(port)
        if heard and peer and heard.port in peer[0].firmware_lldp:
            return [heard, replace(heard, system_name="", system_description="", chassis_mac=heard.port_mac)]
        return [heard] if heard else []

    def heard_dcbx(self, port: str) -> Dcbx | None:
        peer = self.peer(port)
        return peer[0].advertised_dcbx(peer[1]) if peer else None

    # What tests and scenarios call.

    @property
    def writes(self) -> list[Command]:
        return [command for command in self.commands if command.kind == "write"]

    def arranging(self) -> AbstractContextManager[None]:
        """Wrap direct edits of a device's state. They are not recorded, and neither are their outages."""
        return self.world.changing(self.name)

    def set_up_storage(self, port: str, storage: StoragePort) -> None:
        with self.arranging():
            self.configure_storage(port, storage)
            self.world.network.recover(self.name)

    def scramble(self, chance: random.Random) -> None:
        """Storage paths need not survive this: `set_up_storage` afterwards brings them back."""
        with self.arranging():
            self.randomise(chance)
            self.world.network.recover(self.name)

    def reboot(self) -> None:
        """Lose connections, counters and whatever is not saved. The device is back at once."""
        with self.world.changing(self.name, "reboot"):
            self.drop_connections()
            self.world.storage.restart(self.name)
            self.boot()
            self.disturb(flap=True)
            self.world.traffic.reset(self.name)
            self._booted = self.world.clock()

    def _apply(self, command: Command, action: Callable[[], T], effects: set[str]) -> T | None:
        if "reject" in effects:
            raise self.rejection(command.line)
        if "ignore" in effects:
            command.outcome = "ignored"
            return None
        with self.world.changing(self.name, command.line) if command.kind == "write" else self.world.lock:
            if command.kind == "read":
                self.world.network.recover(self.name)
            reply = action()
            command.outcome = "done"
            return reply

    def peer(self, port: str) -> "tuple[LabDevice, str] | None":
        far = self.world.network.peer(PortId(self.name, port))
        return (cast(LabDevice, self.world.network.nodes[far.device]), far.port) if far else None


def _interrupt(faults: Iterable[Fault]) -> None:
    for fault in faults:
        fault.interrupt()
