"""Requests to a running portal."""

import uuid
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

import click
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from portal.commands.files import BadInput, printable

Command = TypeVar("Command", bound=Callable[..., Any])

# Every POST carries an idempotency key, so it is as safe to repeat as a GET.
_RETRY = Retry(
    total=4,
    backoff_factor=0.5,
    allowed_methods=None,
    status_forcelist=(429, 502, 503, 504),
    raise_on_status=False,
)
_CONNECT_AND_READ_SECONDS = (10, 120)


class Declined(click.ClickException):
    """The portal understood the request and said no."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(printable(error["detail"]))
        self.code: str = error["code"]
        self.fields: dict[str, list[str]] = error["fields"]


def options(command: Command) -> Command:
    url = click.option("--url", envvar="DROPLESS_URL", show_envvar=True, required=True, help="The portal.")
    token = click.option(
        "--token",
        envvar="DROPLESS_TOKEN",
        show_envvar=True,
        required=True,
        help="An API token. Prefer the variable: other users can see a command's arguments.",
    )
    return url(token(command))


class Portal:
    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url.strip().rstrip("/").removesuffix("/api/v1"), token.strip()
        if not self.url.startswith(("http://", "https://")):
            raise BadInput("The portal's address must start with https:// or http://.")
        if not (self._token.isascii() and self._token.isprintable()):
            raise BadInput("That is not an API token.")
        self._session = requests.Session()
        self._session.mount(self.url, HTTPAdapter(max_retries=_RETRY))

    def get(self, path: str, **query: Any) -> Any:
        return self._send("GET", path, params=query).json()

    def download(self, path: str) -> bytes:
        return self._send("GET", path).content

    def post(self, path: str, body: dict[str, Any], key: str = "") -> Any:
        return self._send(
            "POST", path, json=body, headers={"Idempotency-Key": key or uuid.uuid4().hex}
        ).json()

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As a plain header, it would lose to an entry in ~/.netrc.
        request.headers["Authorization"] = f"Token {self._token}"
        return request

    def _send(self, method: str, path: str, **more: Any) -> requests.Response:
        try:
            reply = self._session.request(
                method,
                f"{self.url}/api/v1/{path}",
                auth=self._sign,
                timeout=_CONNECT_AND_READ_SECONDS,
                allow_redirects=False,
                **more,
            )
        except requests.RequestException as error:
            cause = getattr(error.args[0], "reason", error) if error.args else error
            raise click.ClickException(f"Cannot reach {urlsplit(self.url).netloc}: {cause}") from None
        kind = reply.headers.get("Content-Type", "")
        if reply.status_code < 300 and kind.startswith(("application/json", "application/yaml")):
            return reply
        if kind == "application/json" and reply.content.startswith(b'{"code":'):
            raise Declined(reply.json())
        moved = f" It points to {reply.headers['Location']}." if reply.is_redirect else ""
        raise click.ClickException(
            printable(f"{self.url} did not answer as a portal does (HTTP {reply.status_code}).{moved}")
        )
