"""The data folder: where an installation keeps its keys and, when embedded, its database."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

import click
from filelock import FileLock

from core import key_file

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
    """Point this process and its children at a data folder, making the keys if the database is new."""
    data_dir = data_dir.resolve()
    keys = keys_file(data_dir)
    if not may_be_new and not keys.exists():
        raise click.ClickException(
            f"{keys} is missing, so {data_dir} is not a Dropless data folder. "
            "Copy the installation's keys there, or name its folder with --data-dir."
        )
    if os.geteuid() == 0 and keys.exists() and data_dir.exists() and (owner := data_dir.stat().st_uid):
        raise click.ClickException(
            f"Run this as the owner of {data_dir}, user {owner}. Files made by root would lock the portal out."
        )
    # The database holds sessions, and the folder may be one that others can enter.
    os.umask(0o077)
    data_dir.mkdir(parents=True, exist_ok=True)
    if not keys.exists():
        _make_keys(data_dir, keys)
    key_file.read(keys)
    os.environ["DROPLESS_DATA_DIR"] = str(data_dir)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")


def _make_keys(data_dir: Path, keys: Path) -> None:
    with FileLock(data_dir / "keys.lock"):
        if keys.exists():
            return
        if (data_dir / DATABASE_FILE).exists() or _server_has_tables():
            raise click.ClickException(
                f"{keys} is missing, and the database's credentials cannot be read without it. "
                "Copy it from another host of this installation, or from where you keep it."
            )
        write_private(keys, key_file.text_of(key_file.KeySet.new()))


def _server_has_tables() -> bool:
    if not (url := os.environ.get("DATABASE_URL")):
        return False
    # By name, so that an embedded installation never pays for loading it.
    has_tables: bool = import_module("portal.postgresql").has_tables(url)
    return has_tables


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that only its owner can read, and that is whole or absent even after a power cut."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.new")
    try:
        draft.touch(mode=0o600, exist_ok=False)
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_private(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())
