from collections.abc import Mapping
from typing import ClassVar

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.mellanox import cli, planning, polling, reading
from drivers.mellanox.model import Chip
from drivers.transports.ssh_cli import CliChannel
from lossless.collector import collector_paused
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import DevicePlan
from lossless.wanted import Wanted


class MellanoxDriver(Driver):
    role = "switch"
    dialect = cli.DIALECT
    chip: ClassVar[Chip]

    def connect(self, access: Access) -> Channel:
        return CliChannel(access, cli.DIALECT)

    def recognises(self, channel: Channel) -> bool:
        return reading.chip_of(channel) == self.chip

    def read(self, channel: Channel) -> State:
        return reading.read(channel, self.chip)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state, self.chip)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return reading.inspect(text, self.chip)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return planning.plan(state, wanted)

    def send(self, channel: Channel, line: str) -> str:
        return cli.send(channel, line)
