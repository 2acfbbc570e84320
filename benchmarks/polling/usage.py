"""Processor time and memory of groups of processes, over a run."""

import time
from statistics import mean

from benchmarks.rig.processes import cpu_seconds, memory_bytes

LAB = "lab"


class Usage:
    def __init__(self, groups: dict[str, list[int]]) -> None:
        self._groups = groups
        self._began = time.monotonic()
        self._cpu_before = {name: cpu_seconds(pids) for name, pids in groups.items()}
        self.cores: dict[str, float] = {}
        self.megabytes: dict[str, list[float]] = {name: [] for name in groups if name != LAB}

    def note(self) -> None:
        seconds = time.monotonic() - self._began
        for name, pids in self._groups.items():
            self.cores[name] = (cpu_seconds(pids) - self._cpu_before[name]) / seconds
        for name, readings in self.megabytes.items():
            readings.append(memory_bytes(self._groups[name]) / 1e6)

    @property
    def own_cores(self) -> float:
        return sum(cores for name, cores in self.cores.items() if name != LAB)

    @property
    def own_megabytes(self) -> list[float]:
        return list(map(sum, zip(*self.megabytes.values(), strict=True)))

    def thirds(self) -> list[float]:
        """The mean memory in each third of the run."""
        readings = self.own_megabytes
        return [mean(readings[len(readings) * n // 3 : len(readings) * (n + 1) // 3]) for n in range(3)]
