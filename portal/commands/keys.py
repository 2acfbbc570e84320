import time
from pathlib import Path

import click
from django.conf import settings

from core import audit, key_file, key_rotation, keys, processes
from core.access import PORTAL
from core.key_file import KeySet
from portal import installation, upgrading


@click.group()
def command() -> None:
    """Replace the keys while the portal runs."""


@command.command()
@installation.data_dir_option
def rotate(data_dir: Path) -> None:
    """Make new keys, wait until every process has them, and switch to them."""
    with upgrading.alone():
        upgrading.require_current()
        if len(sets := keys.reread()) == key_rotation.number_in_use():
            _write(*sets, KeySet.new())
        _await_processes()
        key_rotation.use_newest()
        count = key_rotation.reseal()
    click.echo(
        f"Key set {key_rotation.number_in_use()} is in use. Rows encrypted again: {count}. "
        f"Put a copy of {settings.KEYS_FILE} somewhere safe: new backups need it."
    )


@command.command()
@installation.data_dir_option
@click.confirmation_option(
    prompt="Backups from before the last rotation will need an older keys file. Go on?"
)
def retire(data_dir: Path) -> None:
    """Remove the session and encryption keys that are no longer in use."""
    with upgrading.alone():
        upgrading.require_current()
        sets, older = keys.reread(), key_rotation.number_in_use() - 1
        if all(each.retired for each in sets[:older]):
            click.echo("There are no older keys.")
            return
        key_rotation.reseal()
        with audit.action():
            audit.record(PORTAL, "keys.retired", after={"up_to_key_set": older})
            _write(*(KeySet(audit=each.audit) for each in sets[:older]), *sets[older:])
    click.echo(f"The older keys are gone from {settings.KEYS_FILE}. Copy it to any other hosts.")


def _write(*sets: KeySet) -> None:
    path = settings.KEYS_FILE.resolve()
    installation.write_private(path, key_file.text_of(*sets))


def _await_processes() -> None:
    behind = processes.live().exclude(newest_keys=keys.reread()[-1].fingerprint)
    deadline = time.monotonic() + settings.LEASE_SECONDS / 2 + 1
    while hosts := sorted({process.host for process in behind.all()}):
        if time.monotonic() > deadline:
            raise click.ClickException(
                f"The new keys are not in use yet. Copy {settings.KEYS_FILE} to {', '.join(hosts)}, "
                "then run this again."
            )
        time.sleep(0.2)
