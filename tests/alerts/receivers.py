"""Servers on loopback that keep what they are sent."""

import ipaddress
import json
import queue
import socketserver
import ssl
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from core.access import PORTAL
from telemetry.alerts import announcing, destinations, sending
from telemetry.models import Destination

SIGNING_SECRET = "a-signing-secret-of-some-length"
PATH = "/services/T0/B0/hush-hush?sig=hush%2Fhush"
WAIT_SECONDS = 20


@dataclass
class Posted:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Web(ThreadingHTTPServer):
    """Answers with `replies` in turn, and then 200. While `answering` is clear, it hangs."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{PATH}"
        self.posted, self.replies = queue.Queue(), []
        self.answering = threading.Event()
        self.answering.set()

    def taken(self):
        return [self.posted.get() for _ in range(self.posted.qsize())]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posted.put(Posted(self.path, dict(self.headers), body))
        self.server.answering.wait(WAIT_SECONDS)
        status, headers = self.server.replies.pop(0) if self.server.replies else (200, {})
        self.send_response(status, f"No such hook {self.path}")
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def syslog_server(transport, context):
    """Each item of `received` is a datagram, or all of one connection."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            if transport == "udp":
                server.received.put(self.request[0])
                return
            stream = (
                context.wrap_socket(self.request, server_side=True) if transport == "tls" else self.request
            )
            with stream, stream.makefile("rb") as reader:
                server.received.put(reader.read())

    kind = socketserver.UDPServer if transport == "udp" else socketserver.TCPServer
    server = kind(("127.0.0.1", 0), Handler)
    server.received = queue.Queue()
    return server


def tls_context(path):
    """A server's context for 127.0.0.1. Its self-signed certificate is written to `path`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=receiver")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def add(kind="webhook", **values):
    secret = {"secret": SIGNING_SECRET} if kind == "webhook" else {}
    given = {"name": kind, "kind": kind, "portal_url": "https://dropless.test"} | secret | values
    return destinations.save(PORTAL, Destination(), given)


def deliver():
    """Be the worker, on this thread."""
    announcing.announce()
    for pk in set(sending.due().values_list("destination", flat=True)):
        sending.drain(pk)
