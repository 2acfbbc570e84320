import re

from drivers.access import Channel
from drivers.errors import Rejected
from drivers.platforms.cumulus import polling, reading, staging
from drivers.platforms.cumulus.draft import CumulusDraft
from drivers.platforms.cumulus.switch import CumulusSwitch
from drivers.shell_switch import session
from drivers.shell_switch.driver import ShellSwitchDriver
from lossless.steps import Evidence

_NVUE_RELEASE = re.compile(r'^VERSION_ID="?5\.', re.MULTILINE)
_ERRORS = re.compile(r"^(?:Error|Invalid|Failure|Unable to)|(?:Declined|Aborted) apply", re.MULTILINE)
_TAKEN = re.compile(r"applied|confirm|no config diff", re.IGNORECASE)


class CumulusDriver(ShellSwitchDriver):
    platform = CumulusSwitch.platform
    label = "NVIDIA Cumulus Linux"
    reader = reading
    poller = polling
    switch = CumulusSwitch
    draft = CumulusDraft
    evidence = {
        "identity": Evidence.CAPTURE,
        "ports": Evidence.DOCUMENTATION,
        "lldp": Evidence.UNCONFIRMED,
        "read_qos": Evidence.DOCUMENTATION,
        "counters": Evidence.UNCONFIRMED,
        **dict.fromkeys(
            ("mtu", "vlan", "pfc", "pause", "marking", "ets", "ecn", "watchdog", "dcbx", "save"),
            Evidence.DOCUMENTATION,
        ),
        "headroom": Evidence.DOCUMENTATION,
    }

    def recognises(self, channel: Channel) -> bool:
        text = channel.run("cat /etc/os-release").text
        return "cumulus-linux" in text and bool(_NVUE_RELEASE.search(text))

    def send(self, channel: Channel, line: str) -> str:
        reply = session.send(channel, line, _ERRORS, patience=8 if line.startswith("nv config apply") else 1)
        # An apply that stays unconfirmed reads back as wanted, and is gone five minutes later.
        if line in (staging.APPLY, staging.CONFIRM) and not _TAKEN.search(reply):
            raise Rejected(line, reply or "NVUE did not say that it was applied.")
        return reply
