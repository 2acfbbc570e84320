"""A running portal, either one, as a client sees it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import psycopg
import requests

from benchmarks.rig import servers
from benchmarks.rig.processes import wait_for

USERNAME = "benchmark"


class Servers(NamedTuple):
    """Each side has its own, so that all of their processor time is that side's."""

    database: servers.Server
    redis: servers.Server
    connection: psycopg.Connection[Any]

    @property
    def environment(self) -> dict[str, str]:
        return {"DATABASE_URL": self.database.url, "REDIS_URL": self.redis.url}

    @property
    def pids(self) -> list[int]:
        return [self.database.pid, self.redis.pid]

    def execute(self, statement: str) -> Any:
        """The first value that it returns, if any."""
        cursor = self.connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None

    def tidy(self) -> None:
        """What PostgreSQL would otherwise do after a load, in the middle of a measurement."""
        self.execute("VACUUM ANALYZE")
        self.execute("CHECKPOINT")


@contextmanager
def new_servers() -> Iterator[Servers]:
    with (
        servers.postgresql() as database,
        servers.redis() as redis,
        psycopg.connect(database.url, autocommit=True) as connection,
    ):
        yield Servers(database, redis, connection)


class Client(requests.Session):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.url, self.trust_env = url, False
        # A read may meet a kept connection just as gunicorn closes it.
        self.mount("http://", requests.adapters.HTTPAdapter(max_retries=1))

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        reply = super().request(method, self.url + path, timeout=600, **options)
        assert reply.ok, f"{path} answered {reply.status_code}: {reply.text[:500]}"
        return reply

    def submit(self, path: str, fields: dict[str, str] | None = None, **options: Any) -> requests.Response:
        (token,) = (cookie.value for cookie in self.cookies if cookie.name.endswith("csrftoken"))
        return self.post(path, data={"csrfmiddlewaretoken": token, **(fields or {})}, **options)


class Tables(NamedTuple):
    """What follows FROM, to count a side's ports and devices, the records of their creation, and its jobs."""

    rows: dict[str, str]
    records: dict[str, str]
    unfinished_jobs: str


class Site:
    """Pages are asked for with a session and the API with a token, both an administrator's."""

    def __init__(self, name: str, port: int, own: Servers, tables: Tables, pids: list[int]) -> None:
        self.name, self.servers, self.tables, self.pids = name, own, tables, [*own.pids, *pids]
        self.browser, self.api = (Client(f"http://127.0.0.1:{port}") for _ in range(2))

    def sign_in(self, path: str, password: str) -> None:
        """Goes on to the first page."""
        self.browser.get(path)
        page = self.browser.submit(path, {"username": USERNAME, "password": password})
        assert page.url == f"{self.browser.url}/", f"{self.name} refused the password"

    def count(self, source: str) -> int:
        return self.servers.execute(f"SELECT count(*) FROM {source}")

    def finish_jobs(self) -> None:
        """After a write, Dropless checks the fabric again, and NetBox indexes the rows for search."""
        wait_for(f"{self.name}'s jobs", lambda: not self.count(self.tables.unfinished_jobs), 600)

    def wake(self, path: str, visitors: int = 10) -> None:
        """Several at once, so that each web process loads its code."""

        def visit(_: int) -> None:
            with Client(self.browser.url) as client:
                client.get(path, cookies=self.browser.cookies)

        with ThreadPoolExecutor(visitors) as pool:
            list(pool.map(visit, range(visitors)))
