"""The log, which goes to standard error as text or as one JSON object a line."""

import os
from typing import Any

import click

_FIELDS = "%(asctime)s %(levelname)s %(name)s %(message)s"
_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
_FORMATS: dict[str, dict[str, Any]] = {
    "TEXT": {"format": _FIELDS},
    "JSON": {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "fmt": f"{_FIELDS} %(process)d",
        "datefmt": "%Y-%m-%dT%H:%M:%S%z",
        "rename_fields": {"asctime": "time", "levelname": "level", "name": "logger", "exc_info": "traceback"},
    },
}


def _choice(variable: str, choices: tuple[str, ...], default: str) -> str:
    chosen = (os.environ.get(variable) or default).upper()
    if chosen not in choices:
        raise click.ClickException(f"{variable} must be one of {', '.join(choices).lower()}.")
    return chosen


def _without_request(record: Any) -> bool:
    """Django attaches the request, whose address may hold a sign-in code."""
    vars(record).pop("request", None)
    return True


def configuration() -> dict[str, Any]:
    # At debug level these libraries log what they send, secrets included.
    silenced = {name: {"level": "CRITICAL"} for name in ("paramiko", "netmiko", "pypsrp", "spnego")}
    quiet = {name: {"level": "WARNING"} for name in ("urllib3", "celery.app.trace", "celery.worker.strategy")}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": _FORMATS[_choice("DROPLESS_LOG_FORMAT", tuple(_FORMATS), "TEXT")]},
        "handlers": {
            "console": {
                "class": "logging.StreamHandler",
                "formatter": "chosen",
                "filters": [_without_request],
            }
        },
        "root": {"handlers": ["console"], "level": _choice("DROPLESS_LOG_LEVEL", _LEVELS, "WARNING")},
        "loggers": silenced
        | quiet
        | {
            "django.request": {"level": "ERROR"},
            "gunicorn.error": {"level": "NOTSET", "propagate": True},
            "gunicorn.access": {"level": "NOTSET", "propagate": True},
        },
    }
