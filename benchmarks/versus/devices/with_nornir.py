"""nornir-netmiko's side. It runs in the peer's own environment."""

import json
import tempfile
from pathlib import Path
from typing import Any

from nornir import InitNornir  # type: ignore[import-not-found]
from nornir_netmiko import netmiko_send_command, netmiko_send_config  # type: ignore[import-not-found]

from benchmarks.versus.devices.talking import serve


class WithNornir:
    def open(self, devices: list[dict[str, Any]], threads: int | None) -> None:
        """Without `threads`, nornir's own number. It logs in when a host is first used."""
        hosts = {
            each["name"]: {"hostname": each["host"], "platform": "cisco_nxos"}
            | {key: each[key] for key in ("port", "username", "password")}
            for each in devices
        }
        with tempfile.TemporaryDirectory() as folder:
            listing = Path(folder, "hosts.yaml")
            listing.write_text(json.dumps(hosts))
            self._nornir = InitNornir(
                core={"raise_on_error": True},
                runner={"options": {"num_workers": threads} if threads else {}},
                inventory={"options": {"host_file": str(listing)}},
                logging={"enabled": False},
            )

    def collect(self, commands: list[str], keep_open: bool) -> int:
        def collect(task: Any) -> int:
            # Told the prompt, netmiko does not ask for it again before each command.
            options = {"expect_string": f"{task.host.name}#"} if keep_open else {}
            replies = (netmiko_send_command(task, each, read_timeout=60, **options) for each in commands)
            return sum(len(reply.result) for reply in replies)

        size: int = sum(each.result for each in self._nornir.run(collect).values())
        if not keep_open:
            self._nornir.close_connections()
        return size

    def push(self, lines: list[str]) -> None:
        """netmiko enters and leaves configuration mode itself."""
        self._nornir.run(
            netmiko_send_config,
            config_commands=lines[1:-1],
            error_pattern=r"(?m)^ *(?:% |ERROR)",
            enable=False,
        )


if __name__ == "__main__":
    serve(WithNornir())
