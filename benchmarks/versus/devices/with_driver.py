"""Dropless's transport and NX-OS driver, with no database. Keys are pinned, and every reply is checked."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.versus.devices.talking import serve
from drivers.access import Access, Channel
from drivers.platforms.nxos import DRIVER, cli
from drivers.transports.ssh import presented_key


class WithDriver:
    def open(self, devices: list[dict[str, Any]], threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._channels: dict[Access, Channel] = {}
        self._devices = [
            Access(
                pin=presented_key(each["host"], each["port"]),
                **{key: each[key] for key in ("protocol", "host", "port", "username", "password")},
            )
            for each in devices
        ]

    def _channel(self, access: Access) -> Channel:
        if access not in self._channels:
            self._channels[access] = DRIVER.connect(access)
        return self._channels[access]

    def collect(self, commands: list[str], keep_open: bool) -> int:
        def collect(access: Access) -> int:
            size = sum(len(cli.show(self._channel(access), each)) for each in commands)
            if not keep_open:
                self._channels.pop(access).close()
            return size

        return sum(self._pool.map(collect, self._devices))

    def push(self, lines: list[str]) -> None:
        def push(access: Access) -> None:
            for line in lines:
                DRIVER.send(self._channel(access), line)

        list(self._pool.map(push, self._devices))


if __name__ == "__main__":
    serve(WithDriver())
