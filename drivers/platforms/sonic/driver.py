import re
from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.platforms.sonic import polling, reading
from drivers.platforms.sonic.draft import SonicDraft
from drivers.platforms.sonic.switch import SonicSwitch
from drivers.shell_switch import draft, session
from drivers.transports.ssh_exec import ExecChannel
from lossless.collector import collector_paused
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.wanted import Wanted

_ERRORS = re.compile(
    r"^(?:Error|ERR |WRONGTYPE|Usage:|Traceback|SKIPPED|Cannot find|Failed|Invalid)", re.MULTILINE
)


class SonicDriver(Driver):
    platform = SonicSwitch.platform
    label = "SONiC"
    role = "switch"
    # SONiC's own source and test data count as its documentation.
    evidence = dict.fromkeys(
        ("identity", "ports", "lldp", "read_qos", "counters",
         "mtu", "vlan", "pfc", "marking", "ets", "ecn", "watchdog", "headroom", "save"),
        Evidence.DOCUMENTATION,
    )  # fmt: skip

    def connect(self, access: Access) -> Channel:
        return ExecChannel(access)

    def recognises(self, channel: Channel) -> bool:
        try:
            return not reading.is_enterprise(reading.read_version(channel.run(reading.VERSION).text))
        except ValueError:
            return False

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return reading.inspect(text)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return draft.plan(state, wanted, SonicSwitch, SonicDraft)

    def send(self, channel: Channel, line: str) -> str:
        return session.send(channel, line, _ERRORS, patience=2)
