import re
from collections.abc import Mapping
from typing import ClassVar

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.errors import PermissionDenied, Rejected
from drivers.platforms.linux import mlnx_qos, plan_storage, planning, polling, reading
from drivers.platforms.linux.diagnostics import LinuxDiagnostics
from drivers.platforms.linux.model import NVMET, PLATFORM
from drivers.transports.ssh_exec import ExecChannel
from lossless.collector import collector_paused
from lossless.counters import Counters
from lossless.goals import Goal
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.values import Role
from lossless.wanted import Wanted

_SERVES = "serves-nvme"
_IDENTIFY = (
    "uname -sr; cat /etc/os-release; [ -d /etc/sonic ] && echo SONiC; "
    f'for each in {NVMET}/subsystems/*; do [ -d "$each" ] && echo {_SERVES}; done; true'
)
_SWITCH_SYSTEMS = re.compile(r"sonic|cumulus", re.IGNORECASE)
_NOT_ALLOWED = re.compile(r"Operation not permitted|Permission denied|Access denied")
_OUT_OF_REGIONS = "/dev/nvme-fabrics: Cannot allocate memory"
_QUEUE_LIMIT = (
    "The adapter cannot hold this many I/O queues, however much memory the host has free. "
    "Lower the attachment's I/O queues, starting at 8."
)


class LinuxDriver(Driver):
    platform = PLATFORM
    label = "Linux"
    role: ClassVar[Role] = "host"
    diagnostics = LinuxDiagnostics()
    evidence = {
        "identity": Evidence.DOCUMENTATION,
        "ports": Evidence.DOCUMENTATION,
        "lldp": Evidence.DOCUMENTATION,
        "read_qos": Evidence.CAPTURE,
        "counters": Evidence.CAPTURE,
        "mtu": Evidence.DOCUMENTATION,
        "vlan": Evidence.DOCUMENTATION,
        "pfc": Evidence.CAPTURE,
        "pause": Evidence.DOCUMENTATION,
        "marking": Evidence.DOCUMENTATION,
        "ets": Evidence.DOCUMENTATION,
        "ecn": Evidence.DOCUMENTATION,
        "dcbx": Evidence.DOCUMENTATION,
        "save": Evidence.DOCUMENTATION,
        "address": Evidence.DOCUMENTATION,
        "attach": Evidence.DOCUMENTATION,
    }

    def connect(self, access: Access) -> Channel:
        return ExecChannel(access, sudo=True)

    def recognises(self, channel: Channel) -> bool:
        # Without sudo, so that a missing right is not mistaken for another platform or the reverse.
        reply = (
            channel.run(_IDENTIFY, sudo=False) if isinstance(channel, ExecChannel) else channel.run(_IDENTIFY)
        )
        is_linux = re.search(r"^Linux [0-9]", reply.text, re.MULTILINE)
        role = "target" if _SERVES in reply.text.split() else "host"
        return bool(is_linux) and not _SWITCH_SYSTEMS.search(reply.text) and role == self.role

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return mlnx_qos.inspect(text)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return planning.plan(state, wanted)

    def plan_storage(self, state: State, goal: Goal) -> DevicePlan:
        return plan_storage.plan(state, goal)

    def send(self, channel: Channel, line: str) -> str:
        text, status = channel.run(line)
        if not status:
            return text
        if _NOT_ALLOWED.search(text):
            raise PermissionDenied(f"The account may not change the host's settings: {text.strip()[:200]}")
        if _OUT_OF_REGIONS in text:
            raise Rejected("nvme connect", f"{text.strip()}\n{_QUEUE_LIMIT}")
        raise Rejected(line, text or f"exit status {status}")
