import tempfile
from pathlib import Path

import click

from benchmarks.rig import servers
from benchmarks.rig.estate import SMALLEST, Size
from benchmarks.wide import figures
from benchmarks.wide.stores import Stores

PARTS = ("pages", "commands", "log", "browsing")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--size",
    "sizes",
    type=click.IntRange(SMALLEST),
    multiple=True,
    default=(10, 100, 1000),
    show_default=True,
)
@click.option("--records", type=click.IntRange(1), default=10**6, show_default=True, help="In the audit log.")
@click.option("--only", default="", metavar="PATTERN", help="Time only the cases whose names match.")
@click.option("--people", type=click.IntRange(1), default=20, show_default=True)
@click.option("--polled", type=click.IntRange(SMALLEST), default=100, show_default=True, help="Lab devices.")
@click.option("--seconds", type=click.IntRange(15), default=60, show_default=True, help="Of browsing.")
@click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    # Not under the home folder, which the user postgres may be unable to enter.
    default=Path(tempfile.gettempdir(), "dropless-wide"),
    show_default=True,
    help="Where the filled databases are kept. It may be deleted between runs.",
)
def main(
    parts: tuple[str, ...],
    seed: int,
    sizes: tuple[int, ...],
    records: int,
    only: str,
    people: int,
    polled: int,
    seconds: int,
    folder: Path,
) -> None:
    """Time the PARTS named, or all of them. Exits with 1 if a case fails or grows by more than it may."""
    parts, by_size = parts or PARTS, {}
    folder.mkdir(parents=True, exist_ok=True)
    with servers.postgresql(folder / "postgresql") as server:
        stores, log = Stores(folder, server), f"log_{seed}_{records}"
        stores.ensure(log, "log.fill", records, seed)
        for size in sorted(sizes) if set(parts) != {"browsing"} else ():
            name, costs = f"estate_{seed}_{records}_{size}", {}
            stores.ensure(name, "filling.keep", size, seed, like=log)
            click.echo(f"Timing {size:,} devices", err=True)
            if "pages" in parts:
                costs |= stores.call(name, "timing.pages", only)
            if "commands" in parts:
                costs |= stores.call(name, "commands.of_fabric", server.pid, only)
            # The log is the same at every size.
            if "log" in parts and size == max(sizes):
                costs |= stores.call(name, "timing.pages", only, True)
                with stores.passing("restored"):
                    costs |= stores.call(name, "commands.of_log", server.pid, only, stores.url("restored"))
            by_size[size] = costs
        if by_size:
            click.echo("\n".join(figures.report(by_size)))
        if "browsing" in parts:
            with stores.passing("browsed", like=log):
                lines = stores.call(
                    "browsed", "browsing.run", server.pid, Size(polled, seed), people, seconds
                )
            click.echo("\n".join(lines))
    failed = any(figures.FAILED in costs.values() for costs in by_size.values())
    raise SystemExit(bool(failed or (by_size and figures.misses(by_size))))


if __name__ == "__main__":
    main()
