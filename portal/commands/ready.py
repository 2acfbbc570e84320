import http.client
from contextlib import closing

import click


@click.command()
@click.option("--port", type=click.IntRange(1, 65_535), default=8000, show_default=True)
def command(port: int) -> None:
    """Ask the process on a loopback port whether it is ready, and exit 1 unless it is."""
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=9)) as connection:
            connection.request("GET", "/readyz")
            reply = connection.getresponse()
            click.echo(reply.read(1000))
    except (OSError, http.client.HTTPException) as error:
        raise click.ClickException(f"Nothing answers on 127.0.0.1:{port}: {error}") from None
    raise SystemExit(reply.status != 200)
