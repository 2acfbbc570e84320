"""Collecting and pushing, against nornir-netmiko."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

from benchmarks.rig import portal
from benchmarks.rig.estate import Estate
from benchmarks.versus import peers
from benchmarks.versus.comparison import Options
from benchmarks.versus.devices import switches, talking
from benchmarks.versus.devices.switches import Switches, alternate_on
from benchmarks.versus.measuring import Figures, Side, alternate
from benchmarks.versus.table import Goal, Row
from drivers.platforms.nxos import polling, reading

NORNIR = ("nornir==3.6.0", "nornir-netmiko==1.0.1", "netmiko==4.8.0")
LARGEST = 100
# As many as a change uses.
THREADS = 24
COMMANDS = [reading.VERSION, reading.INTERFACES, polling.PFC_DETAIL, polling.QUEUES, reading.RUNNING]
SLOW_LINE_SECONDS = 0.01
LAB = "  the lab's own work for that"


def compare(options: Options) -> Iterator[Row]:
    sizes = [size for size in options.sizes if size <= LARGEST]
    for size in sizes if "collect" in options.parts else ():
        yield from _collect(size, options.runs or 3)
    if sizes and "push" in options.parts:
        lines = _lines(options.seed)
        for size in sizes:
            yield from _push(size, lines, options.runs or 3)
        yield from _push_to_one(lines, options.runs or 3)


@contextmanager
def _agent(module: str, estate: Estate, threads: int | None = THREADS) -> Iterator[talking.Agent]:
    is_peer = module == "with_nornir"
    python = peers.environment("nornir", *NORNIR, python="3.11") / "python" if is_peer else sys.executable
    with talking.started(python, module) as agent:
        agent.ask("open", [each._asdict() for each in estate.devices], threads)
        yield agent


def _collect(size: int, runs: int) -> Iterator[Row]:
    with switches.simulated() as lab, ExitStack() as stack:
        estate = lab.alone(size, busy=True)

        def check(characters: int) -> int:
            _require_received(lab, "read", COMMANDS)
            return characters

        def side(module: str, threads: int | None, *, keep_open: bool) -> Side:
            agent = stack.enter_context(_agent(module, estate, threads))
            work = partial(agent.ask, "collect", COMMANDS, keep_open)
            return Side(name=str(agent.pid), work=work, check=check, pids=[agent.pid], prepare=lab.reset)

        sides = [side(module, THREADS, keep_open=True) for module in ("with_driver", "with_nornir")]
        (ours, theirs), in_lab = alternate_on(lab, sides, runs=runs, warm_ups=1)
        yield Row("Collect 5 commands", size, "nornir, kept open", ours, theirs, Goal(wall=2, cpu=2))
        yield Row(LAB, size, "nornir, kept open", *in_lab)
        sides = [side("with_driver", THREADS, keep_open=False), side("with_nornir", None, keep_open=False)]
        anew, defaults = alternate(sides, runs=runs, warm_ups=0)
        yield Row("Collect 5 commands", size, "nornir, defaults", ours, defaults, Goal(wall=4, cpu=4))
        yield Row("The same, if Dropless logs in each time too", size, "nornir, defaults", anew, defaults)


def _lines(seed: int) -> list[str]:
    """A hundred, between those that enter and leave configuration mode."""
    chance, lines = random.Random(seed), ["configure terminal"]
    for port in chance.sample(range(1, switches.PORTS + 1), 20):
        lines += (f"interface Ethernet1/{port}", f"description rack {chance.randrange(1000)}", "mtu 9216")
        lines += ("switchport mode trunk", "priority-flow-control mode on")
    return [*lines, "end"]


def _pushing(lab: Switches, agent: talking.Agent, lines: list[str]) -> Side:
    return Side(
        name=str(agent.pid),
        work=partial(agent.ask, "push", lines),
        check=lambda _: _require_received(lab, "write", lines[:-1]),
        pids=[agent.pid],
        prepare=lab.reset,
    )


def _push(size: int, lines: list[str], runs: int) -> Iterator[Row]:
    with switches.simulated() as lab, portal.installed() as servers, ExitStack() as stack:
        estate = lab.alone(size, busy=False)
        agents = [
            stack.enter_context(_agent(each, estate))
            for each in ("with_driver", "with_journal", "with_nornir")
        ]
        plain, recorded, peer = (_pushing(lab, agent, lines) for agent in agents)
        recorded = replace(
            recorded,
            pids=[agents[1].pid, *servers["PostgreSQL"]],
            prepare=lambda: (agents[1].ask("prepare", lines), lab.reset()),  # type: ignore[func-returns-value]
        )
        # One line is enough to log in with.
        agents[1].ask("prepare", [*lines[:2], lines[-1]])
        for agent in agents:
            agent.ask("push", [*lines[:2], lines[-1]])
        (ours, journalled, theirs), in_lab = alternate_on(lab, [plain, recorded, peer], runs=runs, warm_ups=0)
    yield Row("Push 100 lines, each checked", size, "nornir, kept open", ours, theirs, Goal(cpu=2))
    yield Row(LAB, size, "nornir, kept open", in_lab[0], in_lab[2])
    yield Row("The same, each line in the database first", size, "nornir, kept open", journalled, theirs)


def _push_to_one(lines: list[str], runs: int) -> Iterator[Row]:
    """The device's own time runs from a line's arrival to its reply, so SSH at both ends counts against us."""
    with switches.simulated() as lab, _agent("with_driver", lab.alone(1, busy=False)) as agent:
        side = _pushing(lab, agent, lines)
        own: list[float] = []

        def check(outcome: Any) -> None:
            side.check(outcome)
            own.append(lab.busy_seconds())

        for work, seconds in (
            ("as fast as the lab goes", 0),
            ("device takes 10 ms a line", SLOW_LINE_SECONDS),
        ):
            [ours] = alternate([replace(side, check=check, prepare=partial(lab.reset, seconds))], runs=runs)
            device = Figures(median(own[-runs:]), 0, 0)
            yield Row(f"Push 100 lines, {work}", 1, "the device itself", ours, device, Goal(wall=1 / 1.2))


def _require_received(lab: Switches, kind: str, lines: list[str]) -> None:
    for name, commands in lab.record().received.items():
        if [(each.line, each.outcome) for each in commands if each.kind == kind] != [
            (line, "done") for line in lines
        ]:
            raise RuntimeError(f"{name} did not carry out exactly the lines that were to be sent.")
