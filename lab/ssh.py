"""A device's SSH server. Devices are plain blocking code, so commands that may wait run in threads."""

import asyncio
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import asyncssh

from lab.faults import Disconnect
from lab.session import Account, Result, Session, Stdin
from lab.terminal import Terminal

# All that switches of the SX1012's age offer.
LEGACY_ALGORITHMS: dict[str, Any] = {
    "kex_algs": ["diffie-hellman-group14-sha1"],
    "encryption_algs": ["aes128-ctr", "aes256-ctr"],
    "mac_algs": ["hmac-sha1"],
    "signature_algs": ["ssh-rsa"],
    "server_host_key_algs": ["ssh-rsa"],
}


class SshDevice(Protocol):
    legacy_ssh: bool
    authorized_keys: list[str]

    def asks_login_in_terminal(self) -> bool: ...

    def log_in(self, username: str, password: str) -> Account | None: ...

    def account(self, username: str) -> Account | None: ...

    def open_session(self, account: Account) -> Session: ...

    def execute(self, command: str, account: Account, stdin: Stdin) -> Result: ...

    def run_at_once(self, commands: Callable[[], object]) -> bool: ...


def new_host_key(*, legacy: bool) -> bytes:
    return asyncssh.generate_private_key("ssh-rsa" if legacy else "ssh-ed25519").export_private_key()


class _Login(asyncssh.SSHServer):
    def __init__(self, device: SshDevice, connections: set[asyncssh.SSHServerConnection]) -> None:
        self._device = device
        self._connections = connections

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._connection = conn
        self._connections.add(conn)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self._connection)

    def begin_auth(self, username: str) -> bool:
        return not self._device.asks_login_in_terminal()

    def password_auth_supported(self) -> bool:
        return True

    def kbdint_auth_supported(self) -> bool:
        return False

    def validate_password(self, username: str, password: str) -> bool:
        return self._device.log_in(username, password) is not None

    def public_key_auth_supported(self) -> bool:
        return bool(self._device.authorized_keys)

    def validate_public_key(self, username: str, key: asyncssh.SSHKey) -> bool:
        allowed = map(asyncssh.import_public_key, self._device.authorized_keys)
        return self._device.account(username) is not None and key in allowed


class SshServer:
    def __init__(self, device: SshDevice) -> None:
        self._device = device
        self._connections: set[asyncssh.SSHServerConnection] = set()

    async def start(self, listener: socket.socket, host_key: bytes) -> None:
        self._acceptor = await asyncssh.listen(
            sock=listener,
            server_factory=lambda: _Login(self._device, self._connections),
            server_host_keys=[asyncssh.import_private_key(host_key)],
            process_factory=self._serve,
            line_editor=False,
            errors="replace",
            config=None,
            gss_host=None,
            agent_forwarding=False,
            **(LEGACY_ALGORITHMS if self._device.legacy_ssh else {}),
        )

    def stop_listening(self) -> None:
        self._acceptor.close()

    def drop_connections(self) -> None:
        for connection in list(self._connections):
            connection.abort()

    async def _serve(self, process: asyncssh.SSHServerProcess[str]) -> None:
        connection = process.channel.get_connection()
        account = self._device.account(process.get_extra_info("username"))
        try:
            if account is None:
                raise Disconnect
            if process.command is None:
                await self._interact(process, account)
            else:
                await self._execute(process, process.command, account)
        except (Disconnect, ConnectionError, asyncssh.Error):
            connection.abort()
        except Exception as error:
            # asyncssh would only log a bug in a device at debug level.
            asyncio.get_running_loop().call_exception_handler(
                {"message": "Lab device failed", "exception": error}
            )
            connection.abort()

    async def _execute(self, process: asyncssh.SSHServerProcess[str], command: str, account: Account) -> None:
        loop = asyncio.get_running_loop()

        def stdin() -> str:
            return asyncio.run_coroutine_threadsafe(process.stdin.read(), loop).result()

        result = await asyncio.to_thread(self._device.execute, command, account, stdin)
        process.stdout.write(result.stdout)
        process.stderr.write(result.stderr)
        process.exit(result.status)

    async def _interact(self, process: asyncssh.SSHServerProcess[str], account: Account) -> None:
        session = await asyncio.to_thread(self._device.open_session, account)
        terminal = Terminal(session, _sender(process))
        await asyncio.to_thread(terminal.start)
        while not session.closed:
            try:
                keys = await process.stdin.read(65536)
            except asyncssh.TerminalSizeChanged:
                continue
            if not keys:
                break
            feed = partial(terminal.feed, keys)
            if not self._device.run_at_once(feed):
                await asyncio.to_thread(feed)
        process.exit(0)


def _sender(process: asyncssh.SSHServerProcess[str]) -> Callable[[str], None]:
    """A function with which any thread writes to the client."""
    loop, loop_thread = asyncio.get_running_loop(), threading.get_ident()

    def write(text: str) -> None:
        if not process.is_closing():
            process.stdout.write(text)

    def send(text: str) -> None:
        if process.is_closing():
            raise Disconnect
        if threading.get_ident() == loop_thread:
            write(text)
        else:
            loop.call_soon_threadsafe(write, text)

    return send
