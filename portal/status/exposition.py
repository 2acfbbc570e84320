"""Prometheus's text format. It is written directly, since a large fabric has a quarter of a million samples."""

from collections.abc import Iterable

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Samples = Iterable[tuple[str, float | None]]


def escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def labels(**values: str) -> str:
    return ",".join(f'{name}="{escaped(value)}"' for name, value in values.items())


def gauge(name: str, meaning: str, samples: Samples) -> bytes:
    """Each sample is its `labels` and its value. What is not known is None, and is left out."""
    name = f"dropless_{name}"
    lines = [f"{name}{{{own}}} {value:.13g}\n" for own, value in samples if value is not None]
    return f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{''.join(lines)}".encode()
