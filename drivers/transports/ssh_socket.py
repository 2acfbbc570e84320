"""The TCP connection beneath SSH, with one system call for many packets received and one for each sent.

paramiko asks for each packet in pieces, and Python polls a socket that has a timeout before every call. Each
system call hands the interpreter to another thread, and with many devices that costs more than the rest.
"""

import socket
import struct

# Every idle connection holds this much, twice.
_AT_ONCE_BYTES = 1 << 14


class BufferedSocket(socket.socket):
    """The kernel keeps its timeout, which paramiko takes as it does Python's. Only one thread may receive."""

    _arrived = b""
    _taken = 0

    def settimeout(self, seconds: float | None) -> None:
        super().settimeout(None)
        timeval = struct.pack("ll", *divmod(round((seconds or 0) * 1e6), 10**6))
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            self.setsockopt(socket.SOL_SOCKET, option, timeval)

    def recv(self, size: int, flags: int = 0) -> bytes:
        start = self._taken
        if start >= len(self._arrived):
            try:
                self._arrived, start = super().recv(_AT_ONCE_BYTES, flags), 0
            except BlockingIOError:
                raise TimeoutError from None
        self._taken = start + size
        return self._arrived[start : start + size]
