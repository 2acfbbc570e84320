"""The switch with its CLI."""

import random
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeVar

from lab.faults import Rejected

# Importing these fills the command table.
from lab.platforms.eos import configure, show, starting  # noqa: F401
from lab.platforms.eos.session import UNAVAILABLE, AristaSession
from lab.platforms.eos.switch import Switch
from lab.record import Kind
from lab.session import Account
from lab.wire import StoragePort
from lab.world import World

T = TypeVar("T")


class AristaSwitch(Switch):
    """A factory switch with `ports` ports, or one booted from `config`. Its chip has one `queue_keyword`."""

    secrets = starting.SECRETS

    def __init__(
        self, name: str, world: World, *, config: str = "", ports: int = 16, queue_keyword: str = ""
    ) -> None:
        usual = "uc-tx-queue" if " uc-tx-queue" in config and " tx-queue" not in config else "tx-queue"
        super().__init__(name, world, config or starting.factory(name, ports), queue_keyword or usual)

    def open_session(self, account: Account) -> AristaSession:
        return AristaSession(self, account)

    def rejection(self, line: str) -> Rejected:
        return Rejected(UNAVAILABLE)

    def perform(
        self, line: str, kind: Kind, action: Callable[[], T], *, context: str = "", navigates: bool = False
    ) -> T | None:
        self.expire_timer()
        if kind == "write" and not navigates:
            action = self.impact()(action)
        return super().perform(line, kind, action, context=context, navigates=navigates)

    def configure(self, *lines: str, save: bool = True) -> None:
        """Change the running configuration as somebody else would, leaving no record."""
        with self.arranging():
            self._at_console(lines, save=save)

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        self._at_console(starting.storage_lines(self.config, port, storage, self.queue_keyword))

    def randomise(self, chance: random.Random) -> None:
        self._at_console(starting.random_lines(self.config, chance, self.queue_keyword))

    def _at_console(self, lines: Iterable[str], *, save: bool = True) -> None:
        console = self.open_session(Account(self.username))
        console.privileged = True
        for line in chain(["configure"], lines, ["write memory"] * save):
            console.arrange(line)
