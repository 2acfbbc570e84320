"""Secrets that stay on the worker, written `env:NAME` or `file:NAME`.

The prefix and the folder keep them apart from the portal's own settings and keys, whoever asks.
"""

import os
import re
from pathlib import Path

from django.conf import settings

from drivers.errors import DeviceError

VARIABLE_PREFIX = "DROPLESS_SECRET_"
LARGEST_BYTES = 20_000
FORMS = f"env:{VARIABLE_PREFIX}NAME, or file:NAME for a file in the workers' DROPLESS_SECRETS_DIR"
_FORM = re.compile(
    rf"env:{VARIABLE_PREFIX}\w{{1,100}}|file:\w[\w.-]{{0,99}}(/\w[\w.-]{{0,99}}){{0,3}}", re.ASCII
)


class SecretUnavailable(DeviceError):
    kind = "secret"


def well_formed(reference: str) -> bool:
    return bool(_FORM.fullmatch(reference))


def resolve(reference: str) -> str:
    """Read at each login, so that a secret can be rotated under a running worker."""
    if not well_formed(reference):
        raise SecretUnavailable(f"A reference must be {FORMS}.")
    kind, _, name = reference.partition(":")
    text = os.environ.get(name, "") if kind == "env" else _read(name)
    if not (secret := text.rstrip("\r\n")):
        raise SecretUnavailable(f"{reference} is empty or not set on the worker.")
    return secret


def _read(name: str) -> str:
    if not settings.SECRETS_DIR:
        raise SecretUnavailable("DROPLESS_SECRETS_DIR is not set on the worker.")
    folder = Path(settings.SECRETS_DIR).resolve()
    if any(own.resolve().is_relative_to(folder) for own in (settings.DATA_DIR, settings.KEYS_FILE)):
        raise SecretUnavailable("DROPLESS_SECRETS_DIR must not hold the portal's own data or keys.")
    try:
        path = (folder / name).resolve(strict=True)
        if path.is_relative_to(folder) and path.is_file() and path.stat().st_size <= LARGEST_BYTES:
            return path.read_text("utf-8-sig")
    except (OSError, RuntimeError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8 text")
        raise SecretUnavailable(f"The worker cannot read file:{name}: {reason}.") from None
    raise SecretUnavailable(
        f"file:{name} is not a file of at most {LARGEST_BYTES} bytes within DROPLESS_SECRETS_DIR."
    )
