from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.platforms.eos import cli, planning, polling, reading
from drivers.transports.ssh_cli import CliChannel
from lossless.collector import collector_paused
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.wanted import Wanted


class EosDriver(Driver):
    platform = reading.PLATFORM
    label = "Arista EOS"
    role = "switch"
    dialect = cli.DIALECT
    evidence = {
        **dict.fromkeys(("identity", "ports", "lldp"), Evidence.CAPTURE),
        # No capture has PFC on, and the queue counters' shapes are from Arista's own tests.
        **dict.fromkeys(("read_qos", "counters"), Evidence.DOCUMENTATION),
        **dict.fromkeys(("mtu", "vlan", "pfc", "pause", "marking"), Evidence.DOCUMENTATION),
        **dict.fromkeys(("ets", "ecn", "dcbx", "save"), Evidence.DOCUMENTATION),
        "watchdog": Evidence.UNCONFIRMED,
    }

    def connect(self, access: Access) -> Channel:
        return CliChannel(access, cli.DIALECT)

    def recognises(self, channel: Channel) -> bool:
        reply = channel.run("show version").text
        return "Software image version:" in reply and ("Arista " in reply or "EOS" in reply)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return reading.inspect(text)

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)

    def send(self, channel: Channel, line: str) -> str:
        return cli.send(channel, line)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return planning.plan(state, wanted)
