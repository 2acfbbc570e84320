from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.platforms.cisco_smb import cli, polling, reading
from drivers.replies import Replies
from drivers.transports.ssh_cli import CliChannel
from lossless.collector import collector_paused
from lossless.counters import Counters
from lossless.state import State
from lossless.steps import Evidence


class CiscoSmbDriver(Driver):
    platform = reading.PLATFORM
    label = "Cisco Small Business"
    role = "switch"
    dialect = cli.DIALECT
    evidence = {
        **dict.fromkeys(("identity", "ports", "lldp"), Evidence.CAPTURE),
        "counters": Evidence.UNCONFIRMED,
    }

    def connect(self, access: Access) -> Channel:
        return CliChannel(access, cli.DIALECT)

    def recognises(self, channel: Channel) -> bool:
        # Other vendors sell the same software, so the part number decides.
        return bool(
            reading.version_in(cli.show(channel, reading.VERSION))
            and reading.CHASSIS.search(cli.show(channel, reading.INVENTORY))
        )

    def read(self, channel: Channel) -> State:
        return reading.read(Replies(channel, cli.show))

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(Replies(channel, cli.show), state)

    @collector_paused()
    def inspect(self, text: str) -> State:
        return reading.inspect(text)
