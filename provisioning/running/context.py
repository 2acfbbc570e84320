"""What running a change and undoing it share."""

from collections.abc import Iterable

from inventory import intents
from lossless import exposure
from lossless.snapshot import Snapshot
from provisioning.fleet import Fleet
from provisioning.running.journal import Journal


class Context:
    def __init__(self, journal: Journal, fleet: Fleet) -> None:
        change = journal.change
        self.journal, self.fleet, self.change = journal, fleet, change
        self.waves = change.preview.waves
        self.intent = exposure.spanning(
            *(intents.unpack(change.fabric, each) for each in (change.base_intent, change.intent))
        )
        self.involved = fleet.around(journal.targets, self.intent)

    @property
    def snapshot(self) -> Snapshot:
        return self.fleet.snapshot.replace(intent=self.intent)

    def read_back(self, names: Iterable[str]) -> None:
        """Read devices that this change has just written to."""
        names = list(names)
        self.fleet.read(names, change_id=self.change.pk)
        for name in names:
            if state := self.fleet.state(name):
                self.journal.saw(name, state)

    def look_around(self, *, just_read: Iterable[str] = ()) -> None:
        """Read everything that the paths depend on."""
        self.fleet.read(self.involved - set(just_read))
