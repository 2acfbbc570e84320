"""Finds the drivers: each package in `drivers.platforms` exposes its own as `DRIVER`."""

from importlib import import_module
from pkgutil import iter_modules

from drivers import platforms
from drivers.base import Driver

_FOUND: list[Driver] = [
    import_module(f"{platforms.__name__}.{module.name}").DRIVER for module in iter_modules(platforms.__path__)
]
DRIVERS: dict[str, Driver] = {driver.platform: driver for driver in _FOUND}
