"""The switch with its CLI."""

import random

from lab.faults import Rejected

# Importing these fills the command table.
from lab.platforms.nxos import configure_qos, show_ports, show_system, starting  # noqa: F401
from lab.platforms.nxos.session import NexusSession, error
from lab.platforms.nxos.switch import Switch
from lab.session import Account
from lab.wire import StoragePort
from lab.world import World


class NexusSwitch(Switch):
    """A factory Nexus 9300 with `ports` ports, or whatever switch the text of `config` came from."""

    secrets = starting.SECRETS

    def __init__(self, name: str, world: World, *, config: str | None = None, ports: int = 16) -> None:
        super().__init__(name, world, starting.factory(name, ports) if config is None else config)

    def open_session(self, account: Account) -> NexusSession:
        return NexusSession(self, account)

    def rejection(self, line: str) -> Rejected:
        return error("Unable to perform the action due to incompatibility")

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        self._type(starting.storage_lines(self.config, port, storage))

    def randomise(self, chance: random.Random) -> None:
        self._type(starting.random_lines(self.config, chance))
