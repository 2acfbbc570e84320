import re

from drivers.access import Channel
from drivers.platforms.sonic import polling, reading
from drivers.platforms.sonic.draft import SonicDraft
from drivers.platforms.sonic.switch import SonicSwitch
from drivers.shell_switch import session
from drivers.shell_switch.driver import ShellSwitchDriver
from lossless.steps import Evidence

_ERRORS = re.compile(
    r"^(?:Error|ERR |WRONGTYPE|Usage:|Traceback|SKIPPED|Cannot find|Failed|Invalid)", re.MULTILINE
)


class SonicDriver(ShellSwitchDriver):
    platform = SonicSwitch.platform
    label = "SONiC"
    reader = reading
    poller = polling
    switch = SonicSwitch
    draft = SonicDraft
    # SONiC's own source and test data count as its documentation.
    evidence = dict.fromkeys(
        ("identity", "ports", "lldp", "read_qos", "counters",
         "mtu", "vlan", "pfc", "marking", "ets", "ecn", "watchdog", "headroom", "save"),
        Evidence.DOCUMENTATION,
    )  # fmt: skip

    def recognises(self, channel: Channel) -> bool:
        try:
            return not reading.is_enterprise(reading.read_version(channel.run(reading.VERSION).text))
        except ValueError:
            return False

    def send(self, channel: Channel, line: str) -> str:
        return session.send(channel, line, _ERRORS, patience=2)
