"""The lab: devices, their servers and the cables between them."""

import asyncio
import socket
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from lab import platforms
from lab.clock import Clock
from lab.device import LabDevice
from lab.record import Command, Outage
from lab.session import Server
from lab.traffic import CounterName
from lab.wire import PortId
from lab.world import World

T = TypeVar("T")
D = TypeVar("D", bound=LabDevice)

# Threads start only as needed, and each hanging command holds one.
MAX_COMMANDS_AT_ONCE = 2048


class _Socket:
    """One device's address, and whatever listens there. Its methods run on the event loop."""

    def __init__(self, device: LabDevice, identity: bytes) -> None:
        self.device = device
        self.identity = identity
        self._servers: list[Server] = []
        self._mute: socket.socket | None = None

    async def listen(self, *, answer: bool = True) -> None:
        self._stop_listening()
        listener = socket.create_server((self.device.host, self.device.port))
        self.device.port = listener.getsockname()[1]
        if answer:
            self._servers.append(await self.device.serve(listener, self.identity))
        else:
            self._mute = listener

    async def close(self) -> None:
        self._stop_listening()
        self.drop_connections()
        self._servers = []

    def drop_connections(self) -> None:
        for server in self._servers:
            server.drop_connections()

    def _stop_listening(self) -> None:
        if self._mute:
            self._mute.close()
            self._mute = None
        elif self._servers:
            self._servers[-1].stop_listening()


class Lab:
    """A context manager. Devices listen on loopback from the moment they are added.

    With a `folder`, each device keeps its host key and its port there, so pins outlive a restart.
    A lab that runs for long needs a `record_limit`: the number of commands that each device remembers.
    """

    def __init__(
        self, *, clock: Clock = time.monotonic, folder: Path | None = None, record_limit: int | None = None
    ) -> None:
        self.world = World(clock, record_limit)
        self.devices: dict[str, LabDevice] = {}
        self._folder = folder
        self._sockets: dict[str, _Socket] = {}

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(MAX_COMMANDS_AT_ONCE, "lab-command"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="lab", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._wait(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @overload
    def add(self, platform: str, name: str, *, port: int = 0, **options: Any) -> LabDevice: ...
    @overload
    def add(self, platform: type[D], name: str, *, port: int = 0, **options: Any) -> D: ...
    def add(self, platform: str | type[LabDevice], name: str, *, port: int = 0, **options: Any) -> LabDevice:
        """Start a device on `port`, or on a free one. `options` go to the platform's class."""
        if name in self.devices:
            raise ValueError(f"The lab already has a device named {name}.")
        build = platforms.device_class(platform) if isinstance(platform, str) else platform
        device = build(name, self.world, **options)
        device.port = port or int(self._recall(name, "port") or 0)
        address = _Socket(device, self._recall(name, "key") or device.new_identity())
        with self.world.lock:
            self.world.network.add(device)
            self.world.storage.add(device)
        self._wait(address.listen())
        device.drop_connections = lambda: self._loop.call_soon_threadsafe(address.drop_connections)
        self.devices[name], self._sockets[name] = device, address
        self._remember(address)
        return device

    def cable(self, one: LabDevice, one_port: str, other: LabDevice, other_port: str) -> None:
        cables = self.world.network.cables
        for device, port in ((one, one_port), (other, other_port)):
            if port not in device.data_ports or port in cables[device.name]:
                raise ValueError(f"{device.name} has no free port {port}.")
        with one.arranging():
            cables[one.name][one_port] = PortId(other.name, other_port)
            cables[other.name][other_port] = PortId(one.name, one_port)

    def unplug(self, device: LabDevice, port: str) -> None:
        with self.world.changing(device.name, f"{port} unplugged"):
            device.disturb([port], flap=True)
            self.world.network.unplugged.add(PortId(device.name, port))

    def plug_in(self, device: LabDevice, port: str) -> None:
        with device.arranging():
            self.world.network.unplugged.discard(PortId(device.name, port))
            self.world.network.recover(device.name)

    @property
    def outages(self) -> list[Outage]:
        """Every time that a host or target lost its last working path. Clear it to start afresh."""
        return self.world.network.outages

    @property
    def commands(self) -> list[Command]:
        """What every device received, in order."""
        received = (command for device in self.devices.values() for command in device.commands)
        return sorted(received, key=lambda command: command.order)

    def working_ports(self, host: LabDevice) -> set[str]:
        """The ports from which a host reaches another: link up, VLAN carried, no hop too small."""
        with self.world.lock:
            return self.world.network.working_ports(host.name)

    def live_paths(self, host: LabDevice) -> list[str]:
        """The portal address of each of a host's live logins, sorted."""
        with self.world.lock:
            return sorted(login.address for login in self.world.storage.live(host.name))

    def set_load(self, share: float) -> None:
        """Have every storage port send this share of its line rate. From 0.5 up, hops are congested."""
        if not 0 <= share <= 1:
            raise ValueError("Load is a share of line rate, from 0 to 1.")
        with self.world.lock:
            self.world.traffic.settle()
            self.world.traffic.load = share
            self.world.traffic.forget_rates()

    def drops(self) -> int:
        """Frames dropped so far on all cabled ports."""
        with self.world.lock:
            cables = self.world.network.cables
            counted = [self.devices[name].counters(port) for name in cables for port in cables[name]]
        return sum(counters("rx_drops") + counters("tx_drops") for counters in counted)

    def add_drops(self, device: LabDevice, port: str, count: int, *, priority: int = 3) -> None:
        with self.world.lock:
            name: CounterName = "tx_drops" if device.role == "switch" else "rx_drops"
            self.world.traffic.add(PortId(device.name, port), name, count, priority)

    def stick_receiver(self, host: LabDevice, port: str, *, stuck: bool = True) -> None:
        """Under load, the port pauses without end."""
        self._flag(self.world.traffic.stuck, host, port, stuck)

    def damage_cable(self, device: LabDevice, port: str, *, damaged: bool = True) -> None:
        """Under load, frames arrive at this port with CRC errors."""
        self._flag(self.world.traffic.bad_cables, device, port, damaged)

    def change_host_key(self, device: LabDevice) -> None:
        address = self._sockets[device.name]
        address.identity = device.new_identity()
        self._remember(address)
        self._wait(address.close())
        self._wait(address.listen())

    def kill(self, device: LabDevice, *, power_off: bool = False) -> None:
        """Cut and refuse connections. Storage traffic still flows, unless the power is off too."""
        self._wait(self._sockets[device.name].close())
        if power_off:
            with self.world.changing(device.name, "power off"):
                self.world.network.powered_off.add(device.name)

    def silence(self, device: LabDevice) -> None:
        """Accept TCP connections and never answer, on new ones or on those already open."""
        with self.world.lock:
            device.answering.clear()
        self._wait(self._sockets[device.name].listen(answer=False))

    def revive(self, device: LabDevice) -> None:
        """Undo `kill` or `silence`. A device that had no power boots."""
        device.answering.set()
        if device.name in self.world.network.powered_off:
            device.reboot()
            with device.arranging():
                self.world.network.powered_off.remove(device.name)
                # Only now can a host make its logins.
                device.boot()
        self._wait(self._sockets[device.name].listen())

    def _flag(self, flagged: set[PortId], device: LabDevice, port: str, on: bool) -> None:
        with device.arranging():
            (flagged.add if on else flagged.discard)(PortId(device.name, port))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _recall(self, name: str, suffix: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self._folder / f"{name}.{suffix}").read_bytes() if self._folder else None
        return None

    def _remember(self, address: _Socket) -> None:
        if self._folder:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            key = self._folder / f"{address.device.name}.key"
            key.touch(mode=0o600)
            key.write_bytes(address.identity)
            key.with_suffix(".port").write_text(str(address.device.port))

    async def _shut_down(self) -> None:
        for address in self._sockets.values():
            await address.close()
            address.device.faults.clear()
            address.device.answering.set()
        # Once round the loop, for aborted connections to close their sockets.
        await asyncio.sleep(0)
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._loop.shutdown_default_executor()
