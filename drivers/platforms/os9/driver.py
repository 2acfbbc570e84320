import re

from drivers.access import Channel
from drivers.dell.driver import DellDriver
from drivers.platforms.os9 import polling
from drivers.platforms.os9.planning import Os9Planner
from drivers.platforms.os9.reading import Os9Reader
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import Evidence


class Os9Driver(DellDriver):
    platform = Os9Reader.platform
    label = Os9Reader.parser.label
    signature = re.compile(r"(?:Dell|Force10).{0,20} Real Time Operating System Software")
    reader = Os9Reader()
    planner = Os9Planner
    evidence = {
        "identity": Evidence.CAPTURE,
        "ports": Evidence.CAPTURE,
        "lldp": Evidence.CAPTURE,
        "read_qos": Evidence.CAPTURE,
        "counters": Evidence.UNCONFIRMED,
        "mtu": Evidence.DOCUMENTATION,
        "vlan": Evidence.DOCUMENTATION,
        "pfc": Evidence.DOCUMENTATION,
        "pause": Evidence.DOCUMENTATION,
        "marking": Evidence.UNCONFIRMED,
        "ets": Evidence.DOCUMENTATION,
        "watchdog": Evidence.UNCONFIRMED,
        "headroom": Evidence.UNCONFIRMED,
        "save": Evidence.DOCUMENTATION,
    }

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)
