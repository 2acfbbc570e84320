"""The driver's methods, given a platform's reader and planner."""

import re
from collections.abc import Mapping
from typing import ClassVar

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.dell import cli
from drivers.dell.planning import Planner
from drivers.dell.reading import VERSION, Reader
from drivers.transports.ssh_cli import CliChannel
from lossless.collector import collector_paused
from lossless.state import State
from lossless.steps import DevicePlan
from lossless.wanted import Wanted


class DellDriver(Driver):
    role = "switch"
    dialect = cli.DIALECT
    # Found in the reply to `show version` on this platform alone.
    signature: ClassVar[re.Pattern[str]]
    reader: ClassVar[Reader]
    planner: ClassVar[type[Planner]]

    def connect(self, access: Access) -> Channel:
        return CliChannel(access, cli.DIALECT)

    def recognises(self, channel: Channel) -> bool:
        return self.signature.search(channel.run(VERSION).text) is not None

    def read(self, channel: Channel) -> State:
        return self.reader.read(channel)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return self.reader.inspect(text)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return self.planner.plan(state, wanted)

    def send(self, channel: Channel, line: str) -> str:
        return cli.send(channel, line)
