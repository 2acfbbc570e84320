"""Nexus switches in a process of their own, which also says what they received and what that cost them."""

import multiprocessing
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing.managers import BaseManager
from statistics import median
from typing import Any, NamedTuple

from benchmarks.rig.busy import BusySwitch
from benchmarks.rig.estate import VLANS, Estate, Side, address_of
from benchmarks.versus import measuring
from benchmarks.versus.measuring import Figures, alternate
from lab.lab import Lab
from lab.platforms.nxos.device import NexusSwitch
from lab.platforms.nxos.session import NexusSession
from lab.record import Command
from lab.scenarios import DEMO_DESIGN
from lab.session import Account
from lab.wire import PortId, StoragePort

PORTS = 48
SWITCHES_ON_A_SIDE = 10
# The ports of each switch that a whole change brings into its side's network.
NEW_PORTS = 16


class Record(NamedTuple):
    """By switch, since the last reset."""

    received: dict[str, list[Command]]
    # Running and saved.
    configurations: dict[str, tuple[object, object]]
    outages: int


class _TimedSession(NexusSession):
    def run(self, line: str) -> str:
        began, switch = time.perf_counter(), self.device
        assert isinstance(switch, _TimedSwitch)
        if switch.line_seconds:
            time.sleep(switch.line_seconds)
        reply = super().run(line)
        switch.busy_seconds += time.perf_counter() - began
        return reply


class _TimedSwitch(NexusSwitch):
    line_seconds = busy_seconds = 0.0

    def open_session(self, account: Account) -> NexusSession:
        return _TimedSession(self, account)

    def run_at_once(self, commands: Callable[[], object]) -> bool:
        return not self.line_seconds and super().run_at_once(commands)


class Switches:
    def __init__(self) -> None:
        self._lab = Lab().__enter__()
        self._original: dict[NexusSwitch, Any] = {}

    def alone(self, count: int, *, busy: bool) -> Estate:
        """Without cables. Busy ones have moving counters and answer cheaply, but take no configuration."""
        for number in range(count):
            self._lab.add(BusySwitch if busy else _TimedSwitch, f"sw-{number:03}", ports=PORTS)
        return self._built([])

    def in_pods(self, count: int, seed: int) -> Estate:
        """Each side of a pod is a spine with leaves. For five switches there is a Linux host on both sides."""
        chance, sides = random.Random(seed), []
        for pod, first in enumerate(range(0, count // 2, SWITCHES_ON_A_SIDE)):
            numbers = range(count // 2)[first : first + SWITCHES_ON_A_SIDE]
            hosts = [
                self._lab.add("linux", f"linux-{n:03}") for n in numbers[: max(2, len(numbers) * 2 // 5)]
            ]
            for index, (side, vlan) in enumerate(VLANS.items()):
                switches = [
                    self._lab.add(NexusSwitch, f"sw-{side.lower()}{n:03}", ports=PORTS) for n in numbers
                ]
                free = {switch.name: list(switch.data_ports) for switch in switches}
                storage, prefix = StoragePort(vlan=vlan, lossless=DEMO_DESIGN), f"10.{index}.{pod}"
                for leaf in switches[1:]:
                    self._lab.cable(switches[0], free[switches[0].name].pop(), leaf, free[leaf.name].pop())
                for number, host in enumerate(hosts, 1):
                    leaf, port = chance.choice(switches), host.data_ports[index]
                    self._lab.cable(leaf, free[leaf.name].pop(), host, port)
                    host.set_up_storage(port, replace(storage, address=f"{prefix}.{number}/24"))
                cabled, new = [PortId(host.name, host.data_ports[index]) for host in hosts], []
                for switch in switches:
                    for port in self._lab.world.network.cables[switch.name]:
                        switch.set_up_storage(port, storage)
                        cabled.append(PortId(switch.name, port))
                    new += [PortId(switch.name, port) for port in chance.sample(free[switch.name], NEW_PORTS)]
                sides.append(Side(f"Pod {pod + 1} {side}", side, f"{prefix}.0/24", vlan, cabled, new))
        return self._built(sides)

    def _built(self, sides: list[Side]) -> Estate:
        devices = self._lab.devices.values()
        self._original = {each: each.config.copy() for each in devices if isinstance(each, NexusSwitch)}
        return Estate(list(map(address_of, devices)), sides)

    def reset(self, line_seconds: float = 0) -> None:
        """`line_seconds` is added to the time that a switch without cables takes over each line."""
        for switch, config in self._original.items():
            if switch.writes:
                with switch.arranging():
                    switch.config, switch.startup = config.copy(), config.copy()
                    self._lab.world.network.recover(switch.name)
            switch.commands.clear()
            if isinstance(switch, _TimedSwitch):
                switch.line_seconds, switch.busy_seconds = line_seconds, 0
        self._lab.outages.clear()

    def record(self) -> Record:
        return Record(
            {each.name: each.commands for each in self._original},
            {each.name: (each.running(), each.saved()) for each in self._original},
            len(self._lab.outages),
        )

    def busy_seconds(self) -> float:
        """From the arrival of each line to its reply, summed."""
        return sum(each.busy_seconds for each in self._original if isinstance(each, _TimedSwitch))

    def cpu_seconds(self) -> float:
        return time.process_time()


class _Host(BaseManager):
    Switches: Callable[[], Switches]


_Host.register("Switches", Switches)


@contextmanager
def simulated() -> Iterator[Switches]:
    with _Host(ctx=multiprocessing.get_context("spawn")) as host:
        yield host.Switches()


def alternate_on(
    lab: Switches, sides: Sequence[measuring.Side], *, runs: int, warm_ups: int
) -> tuple[list[Figures], list[Figures]]:
    """The figures of each side, and of the lab while it served that side."""
    spent: dict[str, list[float]] = defaultdict(list)

    def metered(side: measuring.Side) -> measuring.Side:
        def work() -> Any:
            before = lab.cpu_seconds()
            outcome = side.work()
            spent[side.name].append(lab.cpu_seconds() - before)
            return outcome

        return replace(side, work=work)

    figures = alternate(list(map(metered, sides)), runs=runs, warm_ups=warm_ups)
    return figures, [Figures(0, median(spent[side.name][warm_ups:]), 0) for side in sides]
