"""Peers from PyPI, each in an environment of its own in a cache folder that may be deleted at any time."""

import os
import subprocess
from pathlib import Path

import click
from filelock import FileLock


def cache() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dropless-benchmarks"
    folder = Path(os.environ.get("DROPLESS_BENCHMARK_CACHE") or usual)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def environment(name: str, *requirements: str, python: str) -> Path:
    """The folder of its programs. uv finds the version of Python, on PATH or among its own."""
    folder, wanted = cache() / name, "\n".join([python, *requirements])
    installed = folder / "installed.txt"
    with FileLock(cache() / f"{name}.lock"):
        if not installed.exists() or installed.read_text() != wanted:
            click.echo(f"Installing {' '.join(requirements)} in {folder}", err=True)
            _uv("venv", "--clear", "--no-project", "--python", python, folder)
            _uv("pip", "install", "--compile-bytecode", "--python", folder / "bin/python", *requirements)
            installed.write_text(wanted)
    return folder / "bin"


def _uv(*arguments: str | Path) -> None:
    try:
        subprocess.run(["uv", "--quiet", *arguments], check=True)
    except FileNotFoundError:
        raise click.ClickException("Peers are installed with uv, which is not on PATH.") from None
    except subprocess.CalledProcessError:
        raise click.ClickException("uv could not install the peer, for the reason above.") from None
