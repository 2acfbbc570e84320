"""The switch with its CLI."""

import random
import re
from collections.abc import Iterable
from typing import ClassVar

from lab.faults import Rejected

# Importing these fills the command table.
from lab.mellanox import configure, show, starting  # noqa: F401
from lab.mellanox.session import MellanoxSession
from lab.mellanox.switch import Switch
from lab.session import Account
from lab.wire import StoragePort
from lab.world import World


class MellanoxSwitch(Switch):
    """A factory switch, or one that has loaded the text of `config`. The cages in `split` have four lanes."""

    secrets = starting.SECRETS
    _at_console = False
    cages: ClassVar[int]
    usual_release: ClassVar[str]

    def __init__(
        self,
        name: str,
        world: World,
        *,
        config: str | None = None,
        ports: int | None = None,
        split: tuple[int, ...] = (),
        release: str | None = None,
    ) -> None:
        text = starting.factory() if config is None else config
        text += "".join(f"\ninterface ethernet 1/{cage} module-type qsfp-split-4 force" for cage in split)
        lanes = {int(cage): int(n) for cage, n in re.findall(r"1/(\d+) module-type qsfp-split-(\d)", text)}
        highest = max([ports or self.cages, *map(int, re.findall(r"(?:ethernet |-)1/(\d+)", text))])
        names = [
            f"Eth1/{cage}{lane}"
            for cage in range(1, highest + 1)
            for lane in [f"/{n + 1}" for n in range(lanes.get(cage, 0))] or [""]
        ]
        super().__init__(name, world, names, release or self.usual_release)
        self._load(text)

    def open_session(self, account: Account) -> MellanoxSession:
        return MellanoxSession(self, account)

    def rejection(self, line: str) -> Rejected:
        return Rejected("% Operation failed")

    def disturb(self, ports: Iterable[str] | None = None, *, flap: bool = False) -> None:
        if not self._at_console:
            super().disturb(ports, flap=flap)

    def configure(self, *lines: str, save: bool = True) -> None:
        """Type configuration lines at the console: unrecorded, and with no impact on traffic."""
        with self.arranging():
            self._type(lines, save=save)

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        self._type(starting.storage_lines(self.config, port, storage))

    def randomise(self, chance: random.Random) -> None:
        self._type(starting.random_lines(self.config, chance, has_macro=self.product == "Onyx"))

    def _load(self, text: str) -> None:
        for line in map(str.strip, text.splitlines()):
            if line.startswith("## Hostname: "):
                self.config.hostname = line.split()[-1]
            elif line and not line.startswith("#"):
                try:
                    self._type([line], save=False)
                except Rejected:
                    self.config.other.append(line)
        self.save()

    def _type(self, lines: Iterable[str], *, save: bool = True) -> None:
        console = self.open_session(Account(self.username))
        self._at_console = True
        try:
            console.arrange("enable", "configure terminal")
            for line in lines:
                console.arrange(line)
        finally:
            self._at_console = False
        if save:
            self.save()
