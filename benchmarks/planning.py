"""Discovery and planning on PostgreSQL, with lab devices: `python -m benchmarks.planning --devices 100`."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import click

from benchmarks.rig import portal
from benchmarks.rig.estate import SMALLEST, Size, simulated
from benchmarks.rig.processes import cpu_seconds


@click.command()
@click.option("--devices", type=click.IntRange(SMALLEST), default=100, show_default=True)
@click.option("--seed", type=int, default=1, show_default=True)
def main(devices: int, seed: int) -> None:
    """Read every device for the first time, then plan a larger storage share. The lab's time is left out."""
    with simulated(Size(devices, seed)) as estate, portal.installed() as servers:
        seeding, intents, changes, planning = map(
            import_module,
            ("benchmarks.rig.seeding", "inventory.intents", "provisioning.changes", "provisioning.planning"),
        )

        @contextmanager
        def timed(work: str) -> Iterator[None]:
            def spent() -> float:
                return sum(os.times()[:4]) + cpu_seconds(servers["PostgreSQL"])

            began, before = time.perf_counter(), spent()
            yield
            click.echo(f"{work:<24}{time.perf_counter() - began:8.1f} s{spent() - before:8.1f} s of CPU")

        actor = seeding.admin()
        with timed("Discover"):
            fabric = seeding.enter(actor, estate)
        current = intents.current(fabric)
        [profile] = current.profiles
        moved = {"storage": 10, "default": -10}
        classes = tuple(
            each.replace(percent=each.percent + moved.get(each.purpose, 0)) for each in profile.classes
        )
        proposed = current.replace(profiles=(profile.replace(classes=classes),))
        switches = list(fabric.devices.filter(platform="nxos").values_list("pk", flat=True))
        for work, scope in (("Plan for the switches", {"devices": switches}), ("Plan for every device", {})):
            with timed(work):
                change = changes.propose(actor, fabric, intent=proposed, scope=scope)
                planning.plan(change)
            if change.status != "planned":
                raise click.ClickException(f"The change is {change.status}. {change.message}")
            click.echo(f"  {change.steps.count():,} steps in {len(change.preview.waves)} waves")


if __name__ == "__main__":
    main()
