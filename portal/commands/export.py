from typing import IO

import click

from portal.client import connection
from portal.commands.files import BadInput, printable


@click.command()
@click.argument("fabric", required=False)
@connection.options
@click.option("--schema", is_flag=True, help="Write the JSON Schema of such files instead.")
@click.option("-o", "--output", type=click.File("wb", lazy=True), default="-", help="The file to write.")
def command(fabric: str | None, url: str, token: str, schema: bool, output: IO[bytes]) -> None:
    """Write a fabric's inventory and intent as YAML, without secrets.

    FABRIC is its name, which can be left out if the token sees only one.
    """
    portal = connection.Portal(url, token)
    content = portal.download("fabric-files/schema/" if schema else f"fabrics/{_id_of(portal, fabric)}/file/")
    output.write(content)


def _id_of(portal: connection.Portal, name: str | None) -> int:
    found = portal.get("fabrics/", name=name)["results"]
    if len(found) != 1:
        names = ", ".join(each["name"] for each in portal.get("fabrics/")["results"]) or "none"
        raise BadInput(printable(f"Name one of the fabrics that this token can see: {names}."))
    return int(found[0]["id"])
