"""One package per platform, each exposing its `LabDevice` subclass as `DEVICE`."""

import importlib
import pkgutil

from lab.device import LabDevice


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def device_class(platform: str) -> type[LabDevice]:
    if platform not in names():
        raise ValueError(f"The lab has no platform {platform!r}. It has {', '.join(names())}.")
    found: type[LabDevice] = importlib.import_module(f"{__name__}.{platform}").DEVICE
    return found
