"""Opens SSH connections: the pinned host key first, then one attempt to log in.

`ssh_cli` and `ssh_exec` build the two kinds of channel on this.
"""

import io
import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

import paramiko
from paramiko.ssh_exception import IncompatiblePeer

from drivers.access import Access, Route
from drivers.errors import IdentityError, LoginRejected, NoReply, Unreachable
from drivers.transports.ssh_socket import BufferedSocket

MAX_REPLY_BYTES = 32 * 1024 * 1024
CONNECTION_ERRORS = (paramiko.SSHException, OSError, EOFError)

_IDLE_WAKE_SECONDS = 10

_LEGACY_ALGORITHMS = {
    "kex": [
        "diffie-hellman-group-exchange-sha1",
        "diffie-hellman-group14-sha1",
        "diffie-hellman-group1-sha1",
    ],
    "keys": ["ssh-rsa", "ssh-rsa-cert-v01@openssh.com"],
    "pubkeys": ["ssh-rsa"],
    "ciphers": ["aes128-cbc", "aes192-cbc", "aes256-cbc", "3des-cbc"],
    "macs": ["hmac-md5", "hmac-md5-96", "hmac-sha1-96"],
}

# paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class _Transport(paramiko.Transport):
    """paramiko's thread wakes ten times a second to see if it has been closed. This one is woken instead."""

    def close(self) -> None:
        with suppress(OSError):
            cast(socket.socket, self.sock).shutdown(socket.SHUT_RDWR)
        super().close()


def presented_key(
    host: str, port: int, *, legacy_algorithms: bool = False, timeout: float = 10, via: Route | None = None
) -> str:
    """The `SHA256:...` fingerprint of the host key. No credential is sent."""
    with _handshake(host, port, legacy_algorithms=legacy_algorithms, seconds=timeout, via=via) as transport:
        return transport.get_remote_server_key().fingerprint


def log_in(access: Access) -> paramiko.Transport:
    """Raises Unreachable, IdentityError or LoginRejected."""
    if not access.pin:
        raise IdentityError(f"The host key of {access.host} has not been confirmed yet.")
    key = _private_key(access) if access.private_key else None
    transport = _handshake(
        access.host,
        access.port,
        legacy_algorithms=access.legacy_algorithms,
        seconds=access.connect_seconds,
        via=access.via,
    )
    try:
        presented = transport.get_remote_server_key().fingerprint
        if presented != access.pin:
            raise IdentityError(
                f"{access.host} presented the host key {presented}, not the confirmed {access.pin}."
            )
        _authenticate(transport, access, key)
    except BaseException:
        transport.close()
        raise
    return transport


@contextmanager
def closed_after(seconds: float, transport: paramiko.Transport) -> Iterator[None]:
    """A deadline for the paramiko calls that take none: closing the connection makes them fail."""
    timer = threading.Timer(seconds, transport.close)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Receiver:
    """Takes in one reply, within a deadline and the size cap."""

    def __init__(self, channel: paramiko.Channel, seconds: float, subject: object) -> None:
        self._channel = channel
        self._seconds = seconds
        self._subject = subject
        self._deadline = time.monotonic() + seconds
        self._size = 0

    def receive(self) -> bytes:
        """Blocks until something arrives. Empty once the device has closed the channel."""
        self._channel.settimeout(self.seconds_left())
        try:
            chunk = self._channel.recv(1 << 18)
        except TimeoutError:
            raise self._late() from None
        self._size += len(chunk)
        if self._size > MAX_REPLY_BYTES:
            raise NoReply(f"The reply to {self._subject} is larger than {MAX_REPLY_BYTES >> 20} MB.")
        return chunk

    def seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise self._late()
        return left

    def cut_off(self) -> NoReply:
        if time.monotonic() >= self._deadline:
            return self._late()
        return NoReply(f"The connection closed before the reply to {self._subject} was complete.")

    def _late(self) -> NoReply:
        return NoReply(f"No complete reply to {self._subject} within {self._seconds:g} s.")


def _dial(host: str, port: int, seconds: float) -> socket.socket:
    try:
        connection = socket.create_connection((host, port), timeout=seconds)
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"Could not connect to {host} port {port}: {error}.") from None
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return BufferedSocket(fileno=connection.detach())


def _handshake(
    host: str, port: int, *, legacy_algorithms: bool, seconds: float, via: Route | None
) -> paramiko.Transport:
    connection = via.tunnel(host, port, seconds) if via else _dial(host, port, seconds)
    transport = _Transport(connection, disabled_algorithms=None if legacy_algorithms else _LEGACY_ALGORITHMS)
    transport.banner_timeout = seconds
    # GCM needs no separate MAC, which paramiko checks a byte at a time.
    offered = transport.get_security_options()
    offered.ciphers = sorted(offered.ciphers, key=lambda name: "gcm" not in name)
    finished = threading.Event()
    transport.start_client(finished)
    if finished.wait(seconds) and transport.is_active() and transport.initial_kex_done:
        connection.settimeout(_IDLE_WAKE_SECONDS)
        return transport
    failure = transport.get_exception()
    transport.close()
    connection.close()
    if not isinstance(failure, IncompatiblePeer):
        raise Unreachable(f"{host} port {port} did not complete an SSH handshake within {seconds:g} s.")
    if legacy_algorithms:
        raise Unreachable(f"{host} has no SSH algorithm in common with Dropless: {failure}.")
    raise Unreachable(
        f"{host} offers only old SSH algorithms. Allow legacy algorithms for this device, or update it."
    )


def _private_key(access: Access) -> paramiko.PKey:
    """With a key, the password is its passphrase and is never sent."""
    for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
        with suppress(paramiko.SSHException, ValueError, IndexError, TypeError):
            return kind.from_private_key(io.StringIO(access.private_key), access.password or None)
    raise LoginRejected("The private key is not an Ed25519, ECDSA or RSA key, or its passphrase is wrong.")


def _authenticate(transport: paramiko.Transport, access: Access, key: paramiko.PKey | None) -> None:
    # A device that asks a TACACS+ or RADIUS server can take longer over this than over the handshake.
    seconds = max(access.connect_seconds, access.reply_seconds)
    # paramiko reports its own timeout as a failed login, so ours has to come first.
    transport.auth_timeout = seconds * 2
    with closed_after(seconds, transport), suppress(*CONNECTION_ERRORS):
        if key:
            transport.auth_publickey(access.username, key)
        else:
            _send_password(transport, access)
    if transport.is_authenticated():
        return
    # Silence is no verdict on the credential, and a rejection would suspend it.
    if not transport.is_active():
        raise Unreachable(f"{access.host} did not answer the login, or closed the connection during it.")
    raise LoginRejected(f"{access.host} rejected the login of {access.username!r}.")


def _send_password(transport: paramiko.Transport, access: Access) -> None:
    try:
        # Turns to keyboard-interactive only where the device takes no plain password.
        transport.auth_password(access.username, access.password)
    except paramiko.BadAuthenticationType as error:
        # A device that offers no method at all has not judged the password. It asks in the terminal.
        if not any(error.allowed_types):
            transport.auth_none(access.username)
