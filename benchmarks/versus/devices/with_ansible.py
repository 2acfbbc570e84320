"""Ansible's side of a whole change: network_cli over libssh, with cisco.nxos and no facts gathered."""

import ctypes
import json
import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

import psutil

from benchmarks.rig.estate import Estate
from benchmarks.versus import peers
from benchmarks.versus.devices.lines import THREADS

ANSIBLE = ("ansible==12.3.0", "ansible-pylibssh==1.4.0")
_PR_SET_CHILD_SUBREAPER = 36

# The first task reads the running configuration, and sends the lines that it lacks.
_TASKS = [
    {"cisco.nxos.nxos_config": {"src": "{{ inventory_hostname }}.cfg"}},
    {
        "cisco.nxos.nxos_command": {
            "commands": ["show running-config"],
            "wait_for": ["result[0] contains 'priority-flow-control mode on'"],
        }
    },
    {"cisco.nxos.nxos_config": {"save_when": "always"}},
]
# The timeouts are longer than usual because the lab shares the processors.
_SETTINGS = f"""
[defaults]
forks = {THREADS}
host_key_checking = false
timeout = 120
[persistent_connection]
ssh_type = libssh
connect_timeout = 600
command_timeout = 300
control_path_dir = ./sockets
"""


def prepared(folder: Path, estate: Estate, scripts: Mapping[str, list[str]]) -> Callable[[], None]:
    """Writes the playbook, and returns what runs it."""
    programs = peers.environment("ansible", *ANSIBLE, python="3.11")
    hosts = {
        each.name: {
            "ansible_host": each.host,
            "ansible_port": each.port,
            "ansible_user": each.username,
            "ansible_password": each.password,
        }
        for each in estate.devices
        if each.name in scripts
    }
    shared = {
        "ansible_connection": "ansible.netcommon.network_cli",
        "ansible_network_os": "cisco.nxos.nxos",
        "ansible_python_interpreter": str(programs / "python"),
    }
    files = {
        "ansible.cfg": _SETTINGS,
        "hosts.json": json.dumps({"all": {"hosts": hosts, "vars": shared}}),
        "change.yaml": json.dumps([{"hosts": "all", "gather_facts": False, "tasks": _TASKS}]),
    } | {f"{name}.cfg": "\n".join(lines) for name, lines in scripts.items()}
    for name, text in files.items():
        (folder / name).write_text(text)
    environment = {"PATH": f"{programs}:{os.defpath}", "HOME": str(folder), "LANG": "C.UTF-8"}

    # Each host's connection is a daemon. Adopted by this process, it is measured with the rest.
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("This process may not adopt Ansible's daemons.")

    def play() -> None:
        older = set(psutil.Process().children())
        command = [str(programs / "ansible-playbook"), "-i", "hosts.json", "change.yaml"]
        ended = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        _, lingering = psutil.wait_procs(set(psutil.Process().children()) - older, timeout=10)
        for daemon in lingering:
            daemon.kill()
        if ended.returncode or lingering:
            raise RuntimeError(f"Ansible did not end cleanly. {ended.stdout[-3000:]}{ended.stderr[-3000:]}")

    return play
