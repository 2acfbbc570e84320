from importlib import import_module

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.platforms.snmp import mibs, polling, reading
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import Evidence


class SnmpDriver(Driver):
    platform = reading.PLATFORM
    label = "Other switch (SNMP)"
    role = "switch"
    protocols = ("snmp",)
    evidence = dict.fromkeys(("identity", "ports", "lldp", "counters"), Evidence.DOCUMENTATION)

    def connect(self, access: Access) -> Channel:
        # Every process loads the drivers, and few ever need pysnmp.
        channel: Channel = import_module("drivers.transports.snmp").SnmpChannel(access, mibs.OBJECTS)
        return channel

    def recognises(self, channel: Channel) -> bool:
        return mibs.Agent(channel).get("sysDescr").text("sysDescr") is not None

    def read(self, channel: Channel) -> State:
        return reading.read(mibs.Agent(channel))

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(mibs.Agent(channel), state)
