from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.errors import PermissionDenied, Rejected
from drivers.platforms.windows import plan_storage, planner
from drivers.platforms.windows.advisories import with_advisories
from drivers.platforms.windows.counters import poll_script, read_counters
from drivers.platforms.windows.queries import IDENTITY_SCRIPT, READ_SCRIPT, SYSTEM
from drivers.platforms.windows.read_state import read_state
from drivers.platforms.windows.report import Report
from drivers.transports.winrm import ACCESS_DENIED, WinRmChannel
from lossless.counters import Counters
from lossless.goals import Goal
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.wanted import Wanted

# A first read loads a dozen PowerShell modules, and installing a feature takes minutes.
_READ_PATIENCE = 3
_SLOW_WRITES = {
    "Restart-NetAdapter": 4,
    "New-IscsiTargetPortal": 4,
    "Connect-IscsiTarget": 4,
    "Install-WindowsFeature": 20,
}


class WindowsDriver(Driver):
    platform = "windows"
    label = "Windows Server"
    role = "host"
    protocols = ("winrm_https", "winrm_http")
    evidence = {
        **dict.fromkeys(("identity", "ports", "read_qos"), Evidence.DOCUMENTATION),
        **dict.fromkeys(("mtu", "vlan", "pfc", "pause", "marking", "ets", "dcbx"), Evidence.DOCUMENTATION),
        **dict.fromkeys(("address", "attach"), Evidence.DOCUMENTATION),
        "counters": Evidence.UNCONFIRMED,
    }

    def connect(self, access: Access) -> Channel:
        return WinRmChannel(access)

    def recognises(self, channel: Channel) -> bool:
        report = Report(channel.run(IDENTITY_SCRIPT).text)
        report.require_permission((SYSTEM,))
        return report.first(SYSTEM) is not None

    def read(self, channel: Channel) -> State:
        report = Report(channel.run(READ_SCRIPT, patience=_READ_PATIENCE).text)
        return with_advisories(read_state(report, reached_at=getattr(channel, "address", "")), report)

    def poll(self, channel: Channel, state: State) -> Counters:
        return read_counters(Report(channel.run(poll_script(state)).text), state)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return planner.plan(state, wanted)

    def plan_storage(self, state: State, goal: Goal) -> DevicePlan:
        return plan_storage.plan(state, goal)

    def send(self, channel: Channel, line: str) -> str:
        reply = channel.run(line, patience=_SLOW_WRITES.get(line.partition(" ")[0], 1))
        if reply.status == ACCESS_DENIED:
            raise PermissionDenied(f"The account may not run {line!r}. Use an administrator's.")
        if reply.status:
            raise Rejected(line, reply.text)
        return reply.text
