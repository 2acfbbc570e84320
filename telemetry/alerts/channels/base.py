"""What a channel is, and the ways of connecting that channels share."""

import http.client
import json
import logging
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, urlsplit

import requests
from django.core.exceptions import ValidationError

from telemetry.models import Delivery, Destination

Secrets = Mapping[str, str]

TIMEOUT_SECONDS = 10
# These blame the message. Repeating it would only hold up the ones behind it.
_MESSAGE_REFUSED = (400, 413, 422)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")

# It logs the addresses that it posts to, and here those are secrets.
logging.getLogger("urllib3").setLevel(logging.CRITICAL)


class NotDelivered(Exception):
    """The message is shown and logged, so it holds no secret and nothing that the receiver wrote."""

    def __init__(self, message: str, *, final: bool = False, wait_seconds: int = 0) -> None:
        super().__init__(message)
        self.final, self.wait_seconds = final, wait_seconds


@dataclass(frozen=True, kw_only=True)
class Channel:
    # May return a remark for the log.
    send: Callable[[Destination, Secrets, Delivery], str | None]
    # Raises ValidationError.
    check: Callable[[Destination, Secrets], None] = lambda *_: None
    # The label and help of each setting that it has.
    fields: Mapping[str, tuple[str, str]]
    required: tuple[str, ...]
    # The usual port of each transport that it offers. The first is the default.
    ports: Mapping[str, int] = field(default_factory=dict)
    # Whether `secret` itself travels to the server.
    sends_secret: bool = False
    sends_changes: bool = True


def web_address(name: str, url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and re.fullmatch("[!-~]+", url)
        ):
            return parts
    raise ValidationError({name: "Enter a whole address that starts with https:// and has no spaces."})


def check_https(_: Destination, secrets: Secrets) -> None:
    parts = web_address("url", secrets["url"])
    if parts.scheme != "https" and parts.hostname not in _THIS_MACHINE:
        raise ValidationError({"url": "Use https://, or the secret would cross the network unencrypted."})


def as_json(document: Any) -> bytes:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def post(url: str, body: bytes, headers: Mapping[str, str] | None = None) -> None:
    """Follows no redirect and reads no body."""
    headers = {"Content-Type": "application/json; charset=utf-8", "User-Agent": "Dropless", **(headers or {})}
    with (
        network_errors(),
        requests.post(
            url, body, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as reply,
    ):
        status, wait = reply.status_code, reply.headers.get("Retry-After", "")
    if not 200 <= status < 300:
        raise NotDelivered(
            f"The receiver answered {status} {http.client.responses.get(status, '')}".rstrip() + ".",
            final=status in _MESSAGE_REFUSED,
            wait_seconds=int(wait) if re.fullmatch("[0-9]{1,9}", wait) else 0,
        )


@contextmanager
def network_errors() -> Iterator[None]:
    """Says what went wrong without the address, which libraries put in their messages."""
    try:
        yield
    except OSError as error:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = f"The receiver's certificate is not trusted: {cause.verify_message.rstrip('.')}."
        elif isinstance(cause, ssl.SSLError):
            why = "No TLS session could be set up. Check the port and whether it expects TLS."
        elif isinstance(cause, TimeoutError):
            why = f"The receiver did not answer within {TIMEOUT_SECONDS} seconds."
        else:
            why = f"The connection failed: {getattr(cause, 'strerror', None) or type(cause).__name__}."
        raise NotDelivered(why) from None
