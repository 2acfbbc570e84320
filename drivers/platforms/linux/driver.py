import re
from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.errors import PermissionDenied, Rejected
from drivers.platforms.linux import mlnx_qos, planning, polling, reading
from drivers.platforms.linux.model import PLATFORM
from drivers.transports.ssh_exec import ExecChannel
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.wanted import Wanted

_IDENTIFY = "uname -sr; cat /etc/os-release; [ -d /etc/sonic ] && echo SONiC; true"
_SWITCH_SYSTEMS = re.compile(r"sonic|cumulus", re.IGNORECASE)
_NOT_ALLOWED = re.compile(r"Operation not permitted|Permission denied|Access denied")


class LinuxDriver(Driver):
    platform = PLATFORM
    label = "Linux"
    role = "host"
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
    }

    def connect(self, access: Access) -> Channel:
        return ExecChannel(access, sudo=True)

    def recognises(self, channel: Channel) -> bool:
        # Without sudo, so that a missing right is not mistaken for another platform or the reverse.
        reply = (
            channel.run(_IDENTIFY, sudo=False) if isinstance(channel, ExecChannel) else channel.run(_IDENTIFY)
        )
        return bool(re.search(r"^Linux [0-9]", reply.text, re.MULTILINE)) and not _SWITCH_SYSTEMS.search(
            reply.text
        )

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)

    def inspect(self, text: str) -> State:
        return mlnx_qos.inspect(text)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return planning.plan(state, wanted)

    def send(self, channel: Channel, line: str) -> str:
        text, status = channel.run(line)
        if not status:
            return text
        if _NOT_ALLOWED.search(text):
            raise PermissionDenied(f"The account may not change the host's settings: {text.strip()[:200]}")
        raise Rejected(line, text or f"exit status {status}")
