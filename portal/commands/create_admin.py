from pathlib import Path

import click
from django.core.exceptions import ValidationError

from core import accounts, audit, second_factors
from core.access import PORTAL
from core.models import Role, User
from portal import installation, upgrading


@click.command()
@click.argument("username")
@installation.data_dir_option
def command(username: str, data_dir: Path) -> None:
    """Create an admin of every fabric, or make an existing user one, with a new password and no second factor."""
    upgrading.upgrade()
    password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    user = User.objects.filter(username=username).first() or User()
    try:
        with audit.action():
            accounts.save_user(PORTAL, user, {"username": username, "password": password, "is_active": True})
            accounts.grant(PORTAL, user, Role.ADMIN, None)
            second_factors.reset(PORTAL, user)
    except ValidationError as error:
        raise click.ClickException(" ".join(error.messages)) from None
    click.echo(f"{username} can now sign in as an admin.")
