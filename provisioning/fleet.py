"""A change's own connections to a fabric's devices, and its fresh reads of them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self, TypeVar

import networkx
from django.utils import timezone

from core import leases
from drivers.access import Channel
from drivers.errors import DeviceError, NoReply
from inventory import connections, discovery, fabrics, snapshots
from inventory.models import Device, Fabric
from lossless.counters import Counters
from lossless.intent import Intent
from lossless.snapshot import Snapshot
from lossless.state import State
from provisioning import crew
from provisioning.sent import last_sent

T = TypeVar("T")

PARALLEL_DEVICES = 24


class Fleet:
    """Each device is used by one thread at a time. `holder` is that of the run that writes through it."""

    def __init__(self, fabric: Fabric, holder: leases.Holder | None = None) -> None:
        self.fabric = fabric
        self._token = holder.token if holder else ""
        self.devices = {device.name: device for device in fabric.devices.prefetch_related("endpoints")}
        self.snapshot = snapshots.snapshot_of(fabric)
        self._channels: dict[str, Channel] = {}
        self._texts: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self._channels):
            self.hang_up(name)

    def around(self, names: Iterable[str], intent: Intent) -> set[str]:
        """The devices whose state decides whether these can be changed: all that networks or cables join them to."""
        near = set(names)
        graph: networkx.Graph[str] = networkx.Graph(
            (link.a.device, link.b.device) for link in self.snapshot.links
        )
        graph.add_nodes_from(near)
        for network in intent.networks:
            networkx.add_path(graph, [member.device for member in network.members])
        listed = near | {ref.device for _, ref in intent.memberships()}
        switches = {name for name, state in self.snapshot.states.items() if state.role == "switch"}
        parts = networkx.connected_components(graph.subgraph(listed | switches))
        return {name for part in parts if part & near for name in part} & self.devices.keys()

    def in_parallel(self, work: Callable[[str], T], names: Iterable[str]) -> dict[str, T]:
        """Waits for all of them, even if one fails."""
        return crew.each(work, names, threads=PARALLEL_DEVICES)

    def channel(self, name: str) -> Channel:
        if name not in self._channels:
            self._channels[name] = connections.connect(self.devices[name])
        return self._channels[name]

    def hang_up(self, name: str) -> None:
        if channel := self._channels.pop(name, None):
            with suppress(DeviceError):
                channel.close()

    def read(self, names: Iterable[str], *, change_id: int | None = None) -> Snapshot:
        """Read and store. `change_id` says that a change's own writes explain what differs."""
        began = timezone.now()
        outcomes = self._ask(names, lambda device, channel: device.driver.read(channel))
        states, unreadable = dict(self.snapshot.states), dict(self.snapshot.unreadable)
        # Another change stores its own reads of what it is writing to. These may be from midway.
        held = leases.live().filter(name__startswith="device:").exclude(holder=self._token)
        busy = set(held.values_list("name", flat=True))
        sent = last_sent([self.devices[name] for name in outcomes])
        storable = []
        for name, outcome in outcomes.items():
            device = self.devices[name]
            if isinstance(outcome, DeviceError):
                discovery.note_failure(device, outcome)
                unreadable[name] = str(outcome)
            else:
                read = discovery.Read.of(device, outcome)
                if discovery.write_lease(device) not in busy:
                    storable.append(read)
                states[name] = state = device.driver.recall(read.state, sent.get(device.pk, {}))
                self._texts[name] = read.text if state is read.state else state.model_dump_json()
                unreadable.pop(name, None)
        # Findings are held back during a run, which asks for an evaluation when it stops.
        if discovery.store_many(storable, began, change_id=change_id) and not self._token:
            fabrics.reevaluate(self.fabric.pk)
        links = snapshots.links_of(self.fabric)
        self.snapshot = self.snapshot.replace(states=states, unreadable=unreadable, links=links)
        return self.snapshot

    def state(self, name: str) -> State | None:
        """None unless the latest read succeeded."""
        return None if name in self.snapshot.unreadable else self.snapshot.states.get(name)

    def text(self, name: str) -> str:
        """A device's state in the snapshot, as JSON."""
        return self._texts.get(name) or self.snapshot.states[name].model_dump_json()

    def poll(self, names: Iterable[str]) -> dict[str, Counters]:
        """Devices that give no counters are left out."""
        states = self.snapshot.states
        readable = (name for name in names if self.state(name))
        outcomes = self._ask(
            readable, lambda device, channel: device.driver.poll(channel, states[device.name])
        )
        return {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Counters)}

    def _ask(
        self, names: Iterable[str], question: Callable[[Device, Channel], T]
    ) -> dict[str, T | DeviceError]:
        def ask(name: str) -> T | DeviceError:
            reused = name in self._channels
            try:
                return question(self.devices[name], self.channel(name))
            except DeviceError as error:
                self.hang_up(name)
                # A connection that sat idle may simply have been closed, and reading again is harmless.
                return ask(name) if reused and isinstance(error, NoReply) else error

        return self.in_parallel(ask, (name for name in names if self.devices[name].endpoint))
