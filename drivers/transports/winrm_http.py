"""The HTTP beneath WinRM: one pinned or sealed connection, every byte of it under a deadline.

It stands in for pypsrp's own transport, which cannot pin a certificate or bound a reply, and which
retries, sleeps, follows redirects and takes proxies from the environment.
"""

import base64
import hashlib
import io
import select
import socket
import ssl
import time
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple

import spnego
from cryptography import x509
from pypsrp.encryption import WinRMEncryption
from pypsrp.exceptions import WinRMTransportError
from spnego.channel_bindings import GssChannelBindings

from drivers.access import Access
from drivers.errors import IdentityError, LoginRejected, PermissionDenied, Unreachable
from drivers.transports import kerberos

# Several times the envelope size that the client asks the service to keep to.
LARGEST_RESPONSE_BYTES = 1 << 20

_SOAP = "application/soap+xml;charset=UTF-8"
_BOUNDARY = "Encrypted Boundary"

# WinRM certificates are mostly self-signed, so the pin takes the place of a chain and a name.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_TLS.check_hostname = False
_TLS.verify_mode = ssl.CERT_NONE


def seconds_until(deadline: float) -> float:
    remaining = deadline - time.monotonic()
    if remaining <= 0:
        raise TimeoutError("timed out")
    return remaining


def fingerprint(certificate: bytes) -> str:
    return f"SHA256:{hashlib.sha256(certificate).hexdigest().upper()}"


def dial(host: str, port: int, *, tls: bool, deadline: float) -> tuple[socket.socket, bytes]:
    """A connection and, with TLS, the certificate that it presented."""
    try:
        plain = socket.create_connection((host, port), seconds_until(deadline))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not tls:
            return plain, b""
        with plain:
            plain.settimeout(seconds_until(deadline))
            secure = _TLS.wrap_socket(plain, server_hostname=host)
        return secure, secure.getpeercert(binary_form=True) or b""
    except ssl.SSLError as error:
        raise Unreachable(f"{host} port {port} does not speak TLS 1.2 or later: {error.reason}") from error
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"Cannot reach {host} port {port}: {error}") from error


def _channel_bindings(certificate: bytes) -> GssChannelBindings:
    """RFC 5929's tls-server-end-point, which a hardened listener insists on."""
    algorithm = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    name = "sha256" if algorithm is None or algorithm.name in ("md5", "sha1") else algorithm.name
    return GssChannelBindings(
        application_data=b"tls-server-end-point:" + hashlib.new(name, certificate).digest()
    )


class _ReaderWithDeadline(io.RawIOBase):
    """A socket's own timeout starts again with each byte, so a trickle would outlast it."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection = connection
        self._deadline = deadline

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.settimeout(seconds_until(self._deadline))
        return self._connection.recv_into(buffer)


class _Response(NamedTuple):
    status: int
    challenge: str
    body: bytes


class Connection:
    """Set `deadline`, on the monotonic clock, before each exchange."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._tls = access.protocol == "winrm_https"
        host = f"[{access.host}]" if ":" in access.host else access.host
        self._authority = f"{host}:{access.port}"
        self._scheme = "Kerberos" if access.kerberos else "Negotiate"
        self._socket: socket.socket | None = None
        self._sealing: WinRMEncryption | None = None
        self.endpoint = f"{'https' if self._tls else 'http'}://{self._authority}/wsman"
        self.peer_address = ""
        self.deadline = 0.0

    def send(self, message: bytes, **_retries: object) -> bytes:
        """Exchange one SOAP message. It is never sent twice."""
        try:
            token = None if self._is_open() else self._log_in()
            if self._sealing:
                sealed = f'multipart/encrypted;protocol="{self._sealing.protocol}";boundary="{_BOUNDARY}"'
                response = self._post(self._sealing.wrap_message(message)[1], sealed)
            else:
                response = self._post(message, _SOAP, token)
            self._require_accepted(response, logging_in=token is not None)
            # Over HTTP anyone could have written a reply that does not unseal.
            body = self._sealing.unwrap_message(response.body, _BOUNDARY) if self._sealing else response.body
        except BaseException:
            self.close()
            raise
        if response.status != HTTPStatus.OK:
            raise WinRMTransportError("http", response.status, body.decode(errors="replace"))
        return body

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = self._sealing = None

    def _is_open(self) -> bool:
        """Windows drops a connection that has idled for two minutes. The shell outlives it."""
        if self._socket is None:
            return False
        watcher = select.poll()
        watcher.register(self._socket, select.POLLIN)
        return not watcher.poll(0)

    def _log_in(self) -> bytes | None:
        """Connect and answer the challenge. Over TLS the answer is returned, to go with the message."""
        self.close()
        access = self._access
        self._socket, certificate = dial(access.host, access.port, tls=self._tls, deadline=self.deadline)
        self.peer_address = self._socket.getpeername()[0]
        if self._tls:
            self._require_pinned(fingerprint(certificate))
        if not access.username or not access.password:
            raise LoginRejected("WinRM needs a user name and a password.")
        bindings = _channel_bindings(certificate) if self._tls else None
        if access.kerberos:
            context, answer = kerberos.ticket(access, bindings, seconds_until(self.deadline))
        else:
            context, answer = self._answer_ntlm(bindings)
        if self._tls:
            return answer
        if access.kerberos:
            accepted = self._present(answer)
            # The listener's own proof, without which there is no key to seal with.
            context.step(base64.b64decode(accepted.challenge))
            self._start_sealing(context, WinRMEncryption.KERBEROS)
        else:
            self._start_sealing(context, WinRMEncryption.SPNEGO)
            self._present(answer)
        return None

    def _present(self, answer: bytes) -> _Response:
        response = self._post(b"", _SOAP, answer)
        self._require_accepted(response, logging_in=True)
        return response

    def _start_sealing(self, context: spnego.ContextProxy, protocol: str) -> None:
        if not (context.complete and context.context_attr & spnego.ContextReq.confidentiality):
            raise IdentityError(f"{self.endpoint} does not offer message encryption.")
        self._sealing = WinRMEncryption(context, protocol)

    def _answer_ntlm(self, bindings: GssChannelBindings | None) -> tuple[spnego.ContextProxy, bytes]:
        context = spnego.client(
            self._access.username,
            self._access.password,
            hostname=self._access.host,
            service="http",
            channel_bindings=bindings,
            protocol="ntlm",
            options=spnego.NegotiateOptions.use_ntlm,
        )
        challenge = self._post(b"", _SOAP, context.step())
        if challenge.status != HTTPStatus.UNAUTHORIZED:
            raise Unreachable(
                f"{self.endpoint} is not a WinRM listener: it answered HTTP {challenge.status}."
            )
        if not challenge.challenge:
            raise PermissionDenied(f"{self.endpoint} does not accept NTLM. Allow Negotiate authentication.")
        return context, context.step(base64.b64decode(challenge.challenge)) or b""

    def _require_pinned(self, presented: str) -> None:
        if not self._access.pin:
            raise IdentityError(f"The certificate of {self._authority}, {presented}, is not confirmed yet.")
        if presented != self._access.pin:
            raise IdentityError(
                f"{self._authority} presented the certificate {presented}, not the pinned {self._access.pin}."
            )

    def _require_accepted(self, response: _Response, *, logging_in: bool) -> None:
        if response.status == HTTPStatus.UNAUTHORIZED and logging_in:
            raise LoginRejected(f"{self._authority} rejected the login of {self._access.username}.")
        if response.status == HTTPStatus.FORBIDDEN:
            raise PermissionDenied(f"{self._authority} does not let {self._access.username} use WinRM.")
        # A SOAP fault comes with status 500.
        if response.status not in (HTTPStatus.OK, HTTPStatus.INTERNAL_SERVER_ERROR):
            raise HTTPException(f"it answered HTTP {response.status}")

    def _post(self, body: bytes, content_type: str, token: bytes | None = None) -> _Response:
        assert self._socket
        head = [
            "POST /wsman HTTP/1.1",
            f"Host: {self._authority}",
            f"Content-Type: {content_type}",
            f"Content-Length: {len(body)}",
        ]
        if token:
            head.append(f"Authorization: {self._scheme} {base64.b64encode(token).decode()}")
        self._socket.settimeout(seconds_until(self.deadline))
        self._socket.sendall("\r\n".join([*head, "", ""]).encode() + body)
        with HTTPResponse(_ReaderWithDeadline(self._socket, self.deadline)) as response:  # type: ignore[arg-type]
            response.begin()
            content = response.read(LARGEST_RESPONSE_BYTES + 1)
        if len(content) > LARGEST_RESPONSE_BYTES:
            raise HTTPException(f"its response is over {LARGEST_RESPONSE_BYTES} bytes")
        offers = response.headers.get_all("WWW-Authenticate", [])
        challenge = next((offer.split()[-1] for offer in offers if offer.startswith(f"{self._scheme} ")), "")
        return _Response(response.status, challenge, content)
