"""The driver's methods, given a platform's modules for reading and polling and its classes for planning."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.shell_switch.draft import TreeDraft, plan
from drivers.transports.ssh_exec import ExecChannel
from lossless.collector import collector_paused
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import DevicePlan
from lossless.wanted import Wanted


class Reader(Protocol):
    def read(self, channel: Channel) -> State: ...

    def inspect(self, text: str) -> State: ...


class Poller(Protocol):
    def poll(self, channel: Channel, state: State) -> Counters: ...


class ShellSwitchDriver(Driver):
    role = "switch"
    reader: Reader
    poller: Poller
    switch: ClassVar[type[Any]]
    draft: ClassVar[type[TreeDraft[Any]]]

    def connect(self, access: Access) -> Channel:
        return ExecChannel(access)

    def read(self, channel: Channel) -> State:
        return self.reader.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return self.poller.poll(channel, state)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return self.reader.inspect(text)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return plan(state, wanted, self.switch, self.draft)
