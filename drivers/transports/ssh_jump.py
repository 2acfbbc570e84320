"""Reaches devices through a jump host. It only forwards: each device's key and login stay end to end."""

import socket
import weakref
from contextlib import suppress

import paramiko

from drivers.access import Access
from drivers.errors import Unreachable
from drivers.transports.ssh import CONNECTION_ERRORS, log_in


class Jump:
    """One login that many devices share. It ends when nothing refers to it or to one of its tunnels."""

    def __init__(self, access: Access) -> None:
        """Raises Unreachable, IdentityError or LoginRejected."""
        self._host = access.host
        self._transport = log_in(access)
        self._transport.set_keepalive(30)
        weakref.finalize(self, self._transport.close)

    @property
    def alive(self) -> bool:
        return self._transport.is_active()

    def tunnel(self, host: str, port: int, seconds: float) -> "Tunnel":
        try:
            # Drivers must know which address of the device they are using, to leave that one alone.
            address = str(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][4][0])
        except (OSError, UnicodeError):
            raise Unreachable(f"The worker cannot resolve {host}. Give the device's IP address.") from None
        try:
            channel = self._transport.open_channel(
                "direct-tcpip", (address, port), ("127.0.0.1", 0), timeout=seconds
            )
        except CONNECTION_ERRORS as error:
            raise Unreachable(
                f"The jump host {self._host} could not connect to {host} port {port}, or may not forward: {error}"
            ) from None
        return Tunnel(self, channel, (address, port))


class Tunnel:
    """As much of a socket as paramiko needs."""

    def __init__(self, jump: Jump, channel: paramiko.Channel, peer: tuple[str, int]) -> None:
        self._jump: Jump | None = jump
        self._channel, self._peer = channel, peer
        self.send, self.recv, self.settimeout = channel.send, channel.recv, channel.settimeout

    def getpeername(self) -> tuple[str, int]:
        return self._peer

    def shutdown(self, _how: int) -> None:
        self.close()

    def close(self) -> None:
        with suppress(*CONNECTION_ERRORS):
            self._channel.close()
        self._jump = None

    @property
    def _closed(self) -> bool:
        return self._channel.closed
