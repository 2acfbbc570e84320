"""The data folder: where an installation keeps its keys and, when embedded, its database."""

import json
import os
import secrets
from pathlib import Path

import click
from cryptography.fernet import Fernet
from filelock import FileLock

KEYS_FILE = "keys.json"
DATABASE_FILE = "dropless.sqlite3"
PREPARING_LOCK = "preparing.lock"


def default_data_dir() -> Path:
    return Path(os.environ.get("DROPLESS_DATA_DIR") or click.get_app_dir("dropless"))


def keys_file(data_dir: Path) -> Path:
    return Path(os.environ.get("DROPLESS_KEYS_FILE") or data_dir / KEYS_FILE)


data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=default_data_dir,
    help="Where the keys and the embedded database are kept.",
)


def select(data_dir: Path, *, may_be_new: bool = True) -> None:
    """Point this process and its children at a data folder, making the keys if it is new."""
    data_dir = data_dir.resolve()
    keys = data_dir / KEYS_FILE
    if not may_be_new and not keys.exists():
        raise click.ClickException(f"{data_dir} is not a Dropless data folder: it has no {KEYS_FILE}.")
    # The database holds sessions, and the folder may be one that others can enter.
    os.umask(0o077)
    data_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(data_dir / "keys.lock"):
        if not keys.exists():
            if (data_dir / DATABASE_FILE).exists():
                raise click.ClickException(
                    f"{keys} is missing, and stored credentials cannot be read without it. "
                    "Restore it from a backup."
                )
            write_private(keys, json.dumps(_new_keys(), indent=2))
    os.environ["DROPLESS_DATA_DIR"] = str(data_dir)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, and that readers see whole or not at all."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)


def _new_keys() -> dict[str, object]:
    return {
        "session": secrets.token_urlsafe(50),
        "audit": secrets.token_urlsafe(32),
        "encryption": [Fernet.generate_key().decode()],
    }
