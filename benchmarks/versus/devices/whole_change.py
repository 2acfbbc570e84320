"""A whole change, against Ansible: ports of every switch are made lossless, read back and saved."""

import multiprocessing
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import portal
from benchmarks.versus.comparison import Options
from benchmarks.versus.devices import switches, with_ansible
from benchmarks.versus.devices.lines import LAB, LARGEST
from benchmarks.versus.measuring import Side
from benchmarks.versus.table import Goal, Row
from drivers.platforms.nxos import cli, reading
from lab.record import Command


def compare(options: Options) -> Iterator[Row]:
    for size in (size for size in options.sizes if size <= LARGEST):
        # Each size gets an empty installation, and a process can set Django up only once.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield from pool.submit(_rows, size, options).result()


def _rows(size: int, options: Options) -> list[Row]:
    with switches.simulated() as lab, portal.installed() as servers, TemporaryDirectory() as folder:
        estate = lab.in_pods(size, options.seed)
        change = import_module("benchmarks.versus.devices.with_portal").WholeChange(estate)
        with portal.serving() as served:

            def prepare() -> None:
                lab.reset()
                change.forget()

            # Unmeasured. It warms the portal up, and gives the lines and the result that Ansible must match.
            change.run(served.url)
            change.settle()
            expected = lab.record()
            ours = Side(
                name="Dropless",
                work=partial(change.run, served.url),
                check=lambda _: _require_same(lab.record(), expected),
                pids=[*served.pids, *servers["PostgreSQL"], *servers["Redis"]],
                prepare=prepare,
                settle=change.settle,
            )
            play = with_ansible.prepared(Path(folder), estate, change.scripts())
            theirs = Side(name="Ansible", work=play, check=ours.check, prepare=lab.reset)
            runs = options.runs or (3 if size < LARGEST else 1)
            figures, in_lab = switches.alternate_on(lab, [ours, theirs], runs=runs, warm_ups=0)
    work = "Whole change" + " (one run)" * (runs == 1)
    return [
        Row(work, size, "Ansible", figures[0], figures[1], Goal(wall=20, cpu=20)),
        Row(LAB, size, "Ansible", in_lab[0], in_lab[1]),
    ]


def _require_same(record: switches.Record, expected: switches.Record) -> None:
    if record.outages:
        raise RuntimeError("A host lost its last path.")
    for name, (running, saved) in record.configurations.items():
        if not running == saved == expected.configurations[name][0]:
            raise RuntimeError(f"{name} was not left with the expected configuration, running and saved.")
        done = "".join(_letter(each) for each in record.received[name])
        if not re.fullmatch("r+(?:w+r+)+s+r*", done):
            raise RuntimeError(f"{name} was not read, written to, read back and saved, in that order.")


def _letter(command: Command) -> str:
    if command.kind == "write":
        return "s" if command.line == cli.SAVE else "w"
    return "r" * (command.line == reading.RUNNING)
