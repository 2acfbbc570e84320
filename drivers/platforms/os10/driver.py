import re

from drivers.access import Channel
from drivers.dell.driver import DellDriver
from drivers.platforms.os10 import polling
from drivers.platforms.os10.planning import Os10Planner
from drivers.platforms.os10.reading import Os10Reader
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import Evidence


class Os10Driver(DellDriver):
    platform = Os10Reader.platform
    label = Os10Reader.parser.label
    signature = re.compile(r"Dell.{0,30} OS10\b")
    reader = Os10Reader()
    planner = Os10Planner
    evidence = {
        "identity": Evidence.CAPTURE,
        "ports": Evidence.CAPTURE,
        "lldp": Evidence.CAPTURE,
        "read_qos": Evidence.CAPTURE,
        "counters": Evidence.CAPTURE,
        "mtu": Evidence.DOCUMENTATION,
        "vlan": Evidence.DOCUMENTATION,
        "pfc": Evidence.DOCUMENTATION,
        "pause": Evidence.DOCUMENTATION,
        "marking": Evidence.UNCONFIRMED,
        "ets": Evidence.DOCUMENTATION,
        "ecn": Evidence.DOCUMENTATION,
        "dcbx": Evidence.DOCUMENTATION,
        "headroom": Evidence.UNCONFIRMED,
        "save": Evidence.DOCUMENTATION,
    }

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)
