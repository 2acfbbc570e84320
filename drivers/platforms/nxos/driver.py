from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.platforms.nxos import cli, planning, polling, reading
from drivers.transports.ssh_cli import CliChannel
from lossless.collector import collector_paused
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.wanted import Wanted


class NxosDriver(Driver):
    platform = reading.PLATFORM
    label = "Cisco NX-OS"
    role = "switch"
    dialect = cli.DIALECT
    evidence = {
        "identity": Evidence.CAPTURE,
        "ports": Evidence.CAPTURE,
        "lldp": Evidence.DOCUMENTATION,
        "read_qos": Evidence.CAPTURE,
        "counters": Evidence.DOCUMENTATION,
        "mtu": Evidence.DOCUMENTATION,
        "vlan": Evidence.DOCUMENTATION,
        "pfc": Evidence.DOCUMENTATION,
        "pause": Evidence.DOCUMENTATION,
        "marking": Evidence.DOCUMENTATION,
        "ets": Evidence.DOCUMENTATION,
        "ecn": Evidence.DOCUMENTATION,
        "watchdog": Evidence.DOCUMENTATION,
        "headroom": Evidence.DOCUMENTATION,
        "dcbx": Evidence.DOCUMENTATION,
        "save": Evidence.DOCUMENTATION,
    }

    def connect(self, access: Access) -> Channel:
        return CliChannel(access, cli.DIALECT)

    def recognises(self, channel: Channel) -> bool:
        return "Cisco Nexus Operating System" in channel.run(reading.VERSION).text

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return reading.inspect(text)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return planning.plan(state, wanted)

    def send(self, channel: Channel, line: str) -> str:
        return cli.send(channel, line)
