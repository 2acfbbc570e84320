"""RFC 5424 records, one for each finding. On TCP and TLS each is preceded by its length."""

import socket
import ssl
from codecs import BOM_UTF8
from contextlib import ExitStack, suppress
from datetime import UTC

from telemetry.alerts.channels import base, prose
from telemetry.alerts.channels.base import Channel, Secrets, network_errors
from telemetry.models import Delivery, Destination

_LOCAL0 = 16
_SEVERITIES = {"critical": 2, "warning": 4, "info": 6}
# What RFC 5424 asks every receiver to take.
_MOST_BYTES = 2048


def _records(delivery: Delivery) -> list[bytes]:
    priority = _LOCAL0 * 8 + _SEVERITIES[prose.severity(delivery)]
    at = delivery.created_at.astimezone(UTC).isoformat()
    header = f"<{priority}>1 {at} {socket.gethostname()} dropless - {delivery.event} - ".encode() + BOM_UTF8
    every = prose.paragraphs(delivery, len(delivery.data.get("findings", ())))
    texts = (f"{prose.heading(delivery)}: {' '.join(lines)}" for lines in every)
    room = _MOST_BYTES - len(header)
    return [header + text.encode()[:room].decode(errors="ignore").encode() for text in texts]


def _send(destination: Destination, _: Secrets, delivery: Delivery) -> None:
    host, port = destination.host, destination.port or 0
    with network_errors(), ExitStack() as stack:
        if destination.transport == Destination.Transport.UDP:
            family, kind, _protocol, _name, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[
                0
            ]
            datagrams = stack.enter_context(socket.socket(family, kind))
            for record in _records(delivery):
                datagrams.sendto(record, address)
            return
        stream = stack.enter_context(socket.create_connection((host, port), base.TIMEOUT_SECONDS))
        if destination.transport == Destination.Transport.TLS:
            stream = stack.enter_context(
                ssl.create_default_context().wrap_socket(stream, server_hostname=host)
            )
        stream.sendall(b"".join(b"%d %b" % (len(record), record) for record in _records(delivery)))
        if isinstance(stream, ssl.SSLSocket):
            # Closing with session tickets unread would reset the connection, and could lose the records.
            with suppress(OSError):
                stream.unwrap()


CHANNEL = Channel(
    send=_send,
    fields={
        "host": ("Syslog server", ""),
        "transport": ("Connection", "Over UDP, the portal cannot tell whether a message arrived."),
        "port": ("Port", "Left empty: 6514 for TLS, otherwise 514."),
    },
    required=("host",),
    ports={"tcp": 514, "tls": 6514, "udp": 514},
)
