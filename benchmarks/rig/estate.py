"""A large simulated estate, served by processes of its own. The same size and seed give the same estate.

It is made of pods. Each has two sides, and each side is a Nexus spine with leaves. Every host has a port on a
leaf of each side, and every port of every switch is configured for lossless storage.
"""

import math
import multiprocessing
import random
import resource
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, cast

from benchmarks.rig.busy import Busy, BusyLinux, BusySwitch, BusyWindows
from lab.clock import ManualClock
from lab.device import LabDevice
from lab.lab import Lab
from lab.platforms.nxos.device import NexusSwitch
from lab.scenarios import DEMO_DESIGN
from lab.wire import PortId, StoragePort
from lab.world import World

SWITCH_PORTS = 77
HOST_PORTS = 2
SWITCHES_IN_A_POD = 20
SMALLEST = 10
VLANS = {"A": 101, "B": 102}


@dataclass(frozen=True)
class Size:
    """Four in ten devices are switches, and one in six hosts runs Windows. That makes 32 ports a device."""

    devices: int = 1000
    seed: int = 1

    @property
    def switches(self) -> int:
        return self.devices // 5 * 2

    @property
    def hosts(self) -> int:
        return self.devices - self.switches

    @property
    def ports(self) -> int:
        return self.switches * SWITCH_PORTS + self.hosts * HOST_PORTS

    @property
    def pods(self) -> int:
        return math.ceil(self.switches / SWITCHES_IN_A_POD)


class Address(NamedTuple):
    name: str
    platform: str
    protocol: str
    host: str
    port: int
    username: str
    password: str


class Side(NamedTuple):
    """One pod's network on one side."""

    name: str
    side: str
    subnet: str
    vlan: int
    cabled: list[PortId]
    # The other ports of its switches.
    uncabled: list[PortId]


@dataclass
class Estate:
    devices: list[Address] = field(default_factory=list)
    sides: list[Side] = field(default_factory=list)
    pids: list[int] = field(default_factory=list)
    _labs: dict[str, Connection] = field(default_factory=dict)

    def hang(self, device: str) -> None:
        """It goes on accepting connections, and never answers again."""
        self._ask("hang", device)

    def storm(self, host: str) -> None:
        """A Linux host stops taking traffic on its first port."""
        self._ask("storm", host)

    def _ask(self, what: str, device: str) -> None:
        self._labs[device].send((what, device))
        self._labs[device].recv()


@contextmanager
def simulated(size: Size, *, processes: int = 2) -> Iterator[Estate]:
    # Children inherit this. Each device takes a listener and a connection or two.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    context, estate, pipes = multiprocessing.get_context("spawn"), Estate(), []
    with ExitStack() as stack:
        for first in range(min(processes, size.pods)):
            near, far = context.Pipe()
            lab = context.Process(target=_serve, args=(size, range(first, size.pods, processes), far))
            lab.start()
            far.close()
            stack.callback(lab.kill)
            estate.pids.append(cast(int, lab.pid))
            pipes.append(near)
        for pipe in pipes:
            devices, sides = pipe.recv()
            estate.devices += devices
            estate.sides += sides
            estate._labs |= {device.name: pipe for device in devices}
        estate.devices.sort()
        yield estate


def _serve(size: Size, pods: range, pipe: Connection) -> None:
    random.seed(size.seed + pods.start)
    with Lab(record_limit=1) as lab:
        sides = [side for pod in pods for side in _build_pod(lab, size, pod)]
        pipe.send(([address_of(device) for device in lab.devices.values()], sides))
        while True:
            what, name = pipe.recv()
            device = lab.devices[name]
            if what == "hang":
                lab.silence(device)
            else:
                port = device.data_ports[0]
                switch, switch_port = cast(tuple[Busy, str], device.peer(port))
                cast(Busy, device).storm(port, "tx_pfc")
                switch.storm(switch_port, "rx_pfc")
            pipe.send(None)


def address_of(device: LabDevice) -> Address:
    return Address(*(cast(Any, getattr(device, name)) for name in Address._fields))


def _build_pod(lab: Lab, size: Size, pod: int) -> Iterator[Side]:
    numbers = range(size.hosts * pod // size.pods, size.hosts * (pod + 1) // size.pods)
    hosts: list[LabDevice] = [
        lab.add(BusyWindows, f"win-{n:04}") if n % 6 == 5 else lab.add(BusyLinux, f"linux-{n:04}")
        for n in numbers
    ]
    for index, (side, vlan) in enumerate(VLANS.items()):
        names = [f"sw-{side.lower()}{n:03}" for n in range(size.switches // 2)[pod :: size.pods]]
        spine, *leaves = switches = [
            lab.add(BusySwitch, name, config=_configuration(vlan).replace("NAME", name)) for name in names
        ]
        free = {switch.name: list(switch.data_ports) for switch in switches}
        for leaf in leaves:
            lab.cable(spine, free[spine.name].pop(0), leaf, free[leaf.name].pop())
        prefix, cabled = f"10.{index}.{pod}", []
        for number, host in enumerate(hosts, 1):
            leaf, port = random.choice(leaves), host.data_ports[index]
            lab.cable(leaf, free[leaf.name].pop(0), host, port)
            host.set_up_storage(port, replace(_storage(vlan), address=f"{prefix}.{number}/24"))
            cabled.append(PortId(host.name, port))
        cabled += [PortId(name, port) for name in names for port in lab.world.network.cables[name]]
        uncabled = [PortId(name, port) for name, ports in free.items() for port in ports]
        yield Side(f"Pod {pod + 1} {side}", side, f"{prefix}.0/24", vlan, cabled, uncabled)


def _storage(vlan: int) -> StoragePort:
    return StoragePort(vlan=vlan, lossless=DEMO_DESIGN)


@cache
def _configuration(vlan: int) -> str:
    """One port is configured through the command line, and the others are copies of it."""
    switch = NexusSwitch("NAME", World(ManualClock()), ports=SWITCH_PORTS)
    switch.world.network.add(switch)
    first, *others = switch.data_ports
    switch.configure_storage(first, _storage(vlan))
    for port in others:
        switch.config.interface(port).children = switch.config.interface(first).children
    return switch.config.tree.render()
