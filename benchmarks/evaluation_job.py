"""What a worker spends on one evaluation of a whole fabric: `python -m benchmarks.evaluation_job`.

That is loading from the database, every check, and storing the findings, on SQLite in this process.
"""

import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks.evaluation import MOST_GROWTH, MOST_SECONDS, seconds
from portal import installation


def measure(devices: int) -> dict[str, float]:
    estate, evaluator = import_module("benchmarks.estate"), import_module("telemetry.evaluator")
    discovery = import_module("inventory.discovery")
    fabric = estate.build(devices)
    device = fabric.devices.first()

    def alter_a_device() -> None:
        device.refresh_from_db()
        state = device.current.state
        discovery.store(device, state.replace(reboot_pending=not state.reboot_pending), device.read_at)

    def job_after(before: Callable[[], None]) -> float:
        return seconds(lambda: evaluator.evaluate(fabric), lambda: (before(), estate.freshen(fabric)))

    return {"New counters": job_after(lambda: None), "A setting changed": job_after(alter_a_device)}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        installation.select(Path(folder))
        django.setup()
        call_command("migrate", verbosity=0)
        small, large = measure(100), measure(1000)
    for case in small:
        growth = large[case] / small[case]
        print(f"{case:18} {small[case]:.3f} s at 100, {large[case]:.3f} s at 1,000: {growth:.1f} times")
    print(f"Targets: {MOST_GROWTH} times, {MOST_SECONDS} s.")
    return int(any(large[case] > min(MOST_SECONDS, small[case] * MOST_GROWTH) for case in small))


if __name__ == "__main__":
    raise SystemExit(main())
