"""`make bench`: Dropless and its peers on the same work."""

import multiprocessing
import os
import platform

import click
import psutil

from benchmarks.versus import table
from benchmarks.versus.comparison import Options, print_rows

# Each module has `compare(options) -> Iterator[Row]`, and is listed with the parts that --only can name.
COMPARISONS = {
    "benchmarks.versus.netbox.rows": ("rest", "pages", "writes", "start", "idle"),
    "benchmarks.versus.devices.lines": ("collect", "push"),
    "benchmarks.versus.devices.whole_change": ("change",),
}
SMALLEST = 10


def _sizes(text: str) -> tuple[int, ...]:
    sizes = tuple(map(int, text.split(",")))
    if min(sizes) < SMALLEST:
        raise ValueError(f"the smallest size is {SMALLEST} devices")
    return sizes


def _parts(text: str) -> tuple[str, ...]:
    known, parts = [part for parts in COMPARISONS.values() for part in parts], tuple(text.split(","))
    if not set(parts) <= set(known):
        raise ValueError(f"choose from {', '.join(known)}")
    return parts


@click.command()
@click.option("--seed", type=int, required=True, help="What the data is generated from.")
@click.option("--sizes", type=_sizes, default="10,100,1000", show_default=True, metavar="N,...")
@click.option("--only", type=_parts, metavar="PART,...", help=", ".join(sum(COMPARISONS.values(), ())))
@click.option("--runs", type=click.IntRange(1), help="Measure every row this many times.")
def main(seed: int, sizes: tuple[int, ...], only: tuple[str, ...] | None, runs: int | None) -> None:
    """Run Dropless and its peers in turn, and print the medians."""
    memory = psutil.virtual_memory().total / 2**30
    click.echo(
        f"Seed {seed}, {os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f} at the start.\n"
        "Medians, as Dropless / peer (how many times less Dropless takes).\n"
    )
    click.echo(table.heading())
    for module, parts in COMPARISONS.items():
        if chosen := tuple(part for part in parts if not only or part in only):
            # A process can set Django up only once.
            child = multiprocessing.get_context("spawn").Process(
                target=print_rows,
                args=(module, Options(seed, sizes, chosen, runs)),
            )
            child.start()
            child.join()
            if child.exitcode:
                raise click.ClickException(f"{module} did not finish.")


if __name__ == "__main__":
    main()
