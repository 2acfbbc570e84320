"""How PostgreSQL is connected to. This works before there are any keys, and so without Django's settings."""

from typing import Any

import click
import environ
import psycopg

# A host that is cut off may hold the audit log's lock, for which every action waits. Both ends
# therefore give up on a silent peer in about 10 seconds, where Linux would take 15 minutes or more.
_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
    "options": "-c tcp_keepalives_idle=4 -c tcp_keepalives_interval=2 -c tcp_keepalives_count=3 "
    "-c tcp_user_timeout=10000 -c idle_in_transaction_session_timeout=120s",
}


def database(url: str) -> dict[str, Any]:
    """Django's description of the database. Options in the URL take the place of ours."""
    try:
        described: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        described = {}
    if described.get("ENGINE") != "django.db.backends.postgresql" or not described["NAME"]:
        raise click.ClickException("DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME.")
    return described | {"OPTIONS": _OPTIONS | described.get("OPTIONS", {}), "CONN_HEALTH_CHECKS": True}


def has_tables(url: str) -> bool:
    described = database(url)
    login: dict[str, Any] = {
        name.lower(): described[name] or None for name in ("HOST", "PORT", "USER", "PASSWORD")
    }
    try:
        with psycopg.connect(dbname=described["NAME"], **login, **described["OPTIONS"]) as connection:
            return connection.execute("SELECT to_regclass('django_migrations')").fetchone() != (None,)
    except psycopg.Error as error:
        raise click.ClickException(f"The database is not usable: {error}") from None
