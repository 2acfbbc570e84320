"""What running a change and undoing it share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse

from inventory import intents
from lossless import exposure, readback
from lossless.exposure import DeviceStep
from lossless.intent import Member, Network
from lossless.snapshot import Snapshot
from lossless.steps import Step
from lossless.wording import some
from provisioning.fleet import Fleet
from provisioning.running import clock
from provisioning.running.journal import Journal

SETTLE_POLL_SECONDS = 10


class Context:
    def __init__(self, journal: Journal, fleet: Fleet) -> None:
        change = journal.change
        self.journal, self.fleet, self.change = journal, fleet, change
        self.waves = change.preview.waves
        own = [intents.unpack(change.fabric, each) for each in (change.base_intent, change.intent)]
        self.intent = exposure.spanning(*own)
        # Hosts may have joined since a change stopped, and its undo must spare those too.
        if fleet.snapshot.intent not in own:
            self.intent = exposure.spanning(self.intent, fleet.snapshot.intent)
        self.leaving = exposure.departures(*own)
        self.looked_at = -math.inf
        self.involved = fleet.around(journal.targets, self.intent)
        self._in_view = self.involved

    @property
    def snapshot(self) -> Snapshot:
        return self.fleet.snapshot.replace(intent=self.intent, leaving=self.leaving)

    def dismiss_newcomers(self) -> frozenset[str]:
        """For an undo: the ends that had no storage before this change, and have joined no cluster since."""
        newcomers = frozenset(
            name
            for name, target in self.journal.targets.items()
            if exposure.is_unaddressed(self.intent, name, target.before)
            and (state := self.fleet.state(name))
            and state.storage_health == target.before.storage_health
        )
        self.leaving |= newcomers
        return newcomers

    def forget_new_networks(self) -> None:
        """For an undo. Nothing ran on a network to which this change gave every address, so it needs no spare."""
        before = {name: target.before for name, target in self.journal.targets.items()}
        states = self.fleet.snapshot.states

        def was_absent(network: Network, member: Member) -> bool:
            port = before[member.device].port_by_name.get(member.port) if member.device in before else None
            if port is None or member.address is None:
                return False
            return not any(network.holds(each.cidr, each.vlan) for each in port.addresses)

        def is_new(network: Network) -> bool:
            ends = [m for m in network.members if m.device not in states or states[m.device].role != "switch"]
            return bool(ends) and all(was_absent(network, member) for member in ends)

        self.intent = self.intent.replace(networks=tuple(filterfalse(is_new, self.intent.networks)))

    def read_back(self, names: Iterable[str]) -> None:
        """Read devices that this change has just written to."""
        names = list(names)
        self.fleet.read(names, change_id=self.change.pk)
        self.journal.saw({name: self.fleet.text(name) for name in names if self.fleet.state(name)})

    def await_settling(self, plans: Mapping[str, Sequence[Step]]) -> None:
        """Read devices that apply these steps in their own time, until they show them or their time is up."""
        patience = max((step.settle_seconds for steps in plans.values() for step in steps), default=0)
        deadline = clock.now() + patience

        def is_busy(name: str) -> bool:
            state = self.fleet.state(name)
            return state is None or bool(readback.unmet(state, readback.net_moves(plans[name])))

        while patience and clock.now() < deadline and (busy := list(filter(is_busy, plans))):
            self.journal.say(f"Waiting for {some(busy)} to take up the commands.")
            clock.sleep(SETTLE_POLL_SECONDS)
            self.read_back(plans)

    def look_around(self, *, just_read: Iterable[str] = ()) -> None:
        """Read everything that the paths in view depend on."""
        self.fleet.read(self._in_view - set(just_read))
        self.looked_at = clock.now()

    def view_everything(self) -> None:
        self._view(self.involved)

    def view_around(self, steps: Sequence[DeviceStep]) -> None:
        """Hosts and targets forward nothing, so steps on them cannot affect those of other networks."""
        ends = {name for name, state in self.fleet.snapshot.states.items() if state.role != "switch"}
        changed = {each.device for each in steps}
        if not changed <= ends or any(each.step.spans for each in steps):
            self.view_everything()
            return
        groups = [{member.device for member in network.members} for network in self.intent.networks]
        groups += (set(cluster.members) for cluster in self.intent.clusters)
        peers = changed.union(*(group for group in groups if group & changed))
        self._view(self.involved - (ends - peers))

    def _view(self, names: set[str]) -> None:
        """Those that the last look left out are read now."""
        if unseen := names - self._in_view:
            self.fleet.read(unseen)
        self._in_view = names
