"""A device's WinRM listener: HTTPS, or HTTP that insists on sealed messages."""

import asyncio
import socket
from contextlib import suppress
from http import HTTPStatus
from typing import Protocol

from spnego.exceptions import SpnegoError

from lab.faults import Disconnect
from lab.winrm_auth import SEALED_TYPE, Accounts, Login, channel_bindings, tls_context
from lab.winrm_shell import ShellHost, ShellService


class WinRmDevice(Accounts, ShellHost, Protocol):
    protocol: str


class WinRmServer:
    def __init__(self, device: WinRmDevice) -> None:
        self._device = device
        self._tls = device.protocol == "winrm_https"
        self._connections: set[asyncio.StreamWriter] = set()
        self.service = ShellService(device)

    async def start(self, listener: socket.socket, identity: bytes) -> None:
        self._loop = asyncio.get_running_loop()
        self._bindings = channel_bindings(identity) if self._tls else None
        tls = tls_context(identity) if self._tls else None
        self._server = await asyncio.start_server(self._serve, sock=listener, ssl=tls)

    def stop_listening(self) -> None:
        self._server.close()

    def drop_connections(self) -> None:
        self.service.shells.clear()
        self._abort_connections()

    def expire_idle_connections(self) -> None:
        """As Windows does after two minutes, keeping the shells. Call it from any other thread."""

        async def expire() -> None:
            self._abort_connections()
            while self._connections:
                await asyncio.sleep(0)

        asyncio.run_coroutine_threadsafe(expire(), self._loop).result()

    def _abort_connections(self) -> None:
        for writer in list(self._connections):
            writer.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(writer)
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        login = Login(self._device, self._bindings)
        ended = (Disconnect, OSError, EOFError, asyncio.CancelledError)
        malformed = (ValueError, SyntaxError, SpnegoError, asyncio.LimitOverrunError)
        with suppress(*ended, *malformed):
            while True:
                status, header, body = await self._answer(reader, login)
                head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{header}"
                writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
                await writer.drain()
        writer.transport.abort()
        self._connections.discard(writer)

    async def _answer(self, reader: asyncio.StreamReader, login: Login) -> tuple[int, str, bytes]:
        request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        server = "Server: Microsoft-HTTPAPI/2.0"
        if not request.startswith("POST /wsman"):
            return 404, server, b""
        offer = login.step(headers["authorization"]) if "authorization" in headers else "Negotiate"
        if login.account is None:
            return 401, f"WWW-Authenticate: {offer}", b""
        if not body:
            return 200, server, b""
        status, reply = await self.service.answer(body if self._tls else login.unseal(body), login.account)
        if self._tls:
            return status, "Content-Type: application/soap+xml;charset=UTF-8", reply
        return status, f"Content-Type: {SEALED_TYPE}", login.seal(reply)
