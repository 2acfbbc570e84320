"""Filled installations that are kept between runs: a database each, and a data folder of the same name."""

import multiprocessing
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import click
import django
import psycopg

from benchmarks.rig.servers import Server
from portal import installation


class Stores(NamedTuple):
    folder: Path
    server: Server

    def ensure(self, name: str, function: str, *arguments: Any, like: str = "") -> None:
        """Unless it is there already, make one, empty or as a copy of another, and have a function fill it."""
        if (self.folder / name / "filled").exists():
            return
        click.echo(f"Filling {self.folder / name}", err=True)
        self._create(name, like=like)
        self.call(name, function, *arguments)
        self._execute(name, "VACUUM (FREEZE, ANALYZE)")
        (self.folder / name / "filled").touch()

    @contextmanager
    def passing(self, name: str, *, like: str = "") -> Iterator[None]:
        self._create(name, like=like)
        try:
            yield
        finally:
            self._drop(name)

    def _create(self, name: str, *, like: str = "") -> None:
        self._drop(name)
        self._execute("postgres", f"CREATE DATABASE {name} TEMPLATE {like or 'template0'} STRATEGY FILE_COPY")
        if like:
            shutil.copytree(self.folder / like, self.folder / name, ignore=shutil.ignore_patterns("filled"))

    def _drop(self, name: str) -> None:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        self._execute("postgres", f"DROP DATABASE IF EXISTS {name} (FORCE)")

    def call(self, name: str, function: str, *arguments: Any) -> Any:
        """Call `module.function` of this package, in a process with Django set up on that installation."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(self._enter, name, function, *arguments).result()

    def url(self, name: str) -> str:
        return f"{self.server.url.rpartition('/')[0]}/{name}"

    def _enter(self, name: str, function: str, *arguments: Any) -> Any:
        os.environ.pop("REDIS_URL", None)
        # So that the commands that it starts are this very code.
        os.environ.update(DATABASE_URL=self.url(name), PYTHONPATH=str(Path(__file__).resolve().parents[2]))
        installation.select(self.folder / name)
        django.setup()
        import_module("portal.upgrading").upgrade()
        module, _, attribute = function.partition(".")
        return getattr(import_module(f"{__package__}.{module}"), attribute)(*arguments)

    def _execute(self, name: str, statement: str) -> None:
        with psycopg.connect(self.url(name), autocommit=True) as connection:
            connection.execute(statement)
