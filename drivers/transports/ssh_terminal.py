"""netmiko's terminal, on a connection that is already checked and logged in."""

from typing import Any

import paramiko
from netmiko import log as netmiko_log
from netmiko.base_connection import BaseConnection


class _PinnedClient(paramiko.SSHClient):
    def __init__(self, transport: paramiko.Transport) -> None:
        super().__init__()
        self._transport = transport

    def connect(self, *_: Any, **__: Any) -> None:
        pass


class Terminal(BaseConnection):
    def __init__(self, host: str, transport: paramiko.Transport) -> None:
        super().__init__(host=host, keepalive=30, auto_connect=False)
        # netmiko is given no secret to hide, and would leave one filter behind per connection.
        netmiko_log.removeFilter(self._secrets_filter)
        self._client = _PinnedClient(transport)

    def _build_ssh_client(self) -> paramiko.SSHClient:
        return self._client
