"""Polls a large simulated estate with real Dropless processes: `python -m benchmarks.telemetry --help`.

It needs PostgreSQL and Redis installed, and starts private ones. It exits with 1 if a goal is missed.
"""

from importlib import import_module

import click

from benchmarks.rig import estate, portal


@click.command(context_settings={"show_default": True})
@click.option("--devices", type=click.IntRange(estate.SMALLEST, 5000), default=1000, help="32 ports each.")
@click.option("--seconds", type=click.IntRange(60), default=600, help="How long to measure.")
@click.option("--interval", type=click.IntRange(2, 60), default=15, help="Seconds between polls.")
@click.option("--embedded", is_flag=True, help="Use SQLite and the embedded broker.")
@click.option("--every-port", is_flag=True, help="Put uncabled ports in the networks too.")
@click.option("--seed", default=1)
def main(devices: int, seconds: int, interval: int, embedded: bool, every_port: bool, seed: int) -> None:
    size = estate.Size(devices, seed)
    with portal.installed(embedded=embedded) as servers, estate.simulated(size) as simulated:
        # It imports models, which needs the installation.
        polling = import_module("benchmarks.polling.run")
        met = polling.run(size, simulated, servers, seconds=seconds, interval=interval, every_port=every_port)
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()
