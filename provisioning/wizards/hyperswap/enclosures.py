"""The two enclosures of a HyperSwap system, as they were last read."""

from typing import NamedTuple

from drivers.platforms.flashsystem import facts, hyperswap
from drivers.platforms.flashsystem.model import PLATFORM, Array, Ethernet
from lossless.snapshot import Snapshot
from provisioning.wizards.base import refuse


class Enclosure(NamedTuple):
    device: str
    array: Array
    details: dict[str, str]

    def ports(self, number: int) -> list[Ethernet]:
        """The ports of one id on its own canisters, in the order of their slots."""
        canisters = sorted(self.array.first_enclosure, key=lambda each: each.slot)
        names = (f"{canister.name}/{number}" for canister in canisters)
        return [self.array.ports[name] for name in names if name in self.array.ports]

    @property
    def serial(self) -> str:
        return self.array.first_enclosure[0].serial


def enclosures_in(snapshot: Snapshot) -> dict[str, Enclosure]:
    return {
        name: Enclosure(name, Array.model_validate(state.native), state.storage.details)
        for name, state in snapshot.states.items()
        if state.platform == PLATFORM and state.storage
    }


class Pair:
    """Raises ValidationError, on `system` or `enclosure`, unless HyperSwap can be built from the two."""

    def __init__(self, snapshot: Snapshot, system: str, enclosure: str) -> None:
        self.snapshot = snapshot
        self.system, self.second = self._find("system", system), self._find("enclosure", enclosure)
        if self.system.array.service_only:
            refuse("system", f"{system} is a lone enclosure. Choose the system that it is to join.")
        if reason := hyperswap.why_unsupported(self.system.array):
            refuse("system", reason)
        if not self.system.array.superuser:
            refuse("system", f"Node addresses are set as superuser. Give {system} that account's credential.")
        joined = self.second.array.service_only and facts.enclosure(self.second.serial) in self.system.details
        if not (self.second.array.candidate or joined):
            refuse(
                "enclosure",
                f"{enclosure} belongs to a system already. Only a candidate, which holds no data, can be added.",
            )
        for cluster in snapshot.intent.clusters:
            if {system, enclosure} & set(cluster.members) and set(cluster.members) != {system, enclosure}:
                refuse(
                    "system" if system in cluster.members else "enclosure",
                    f"It is in {cluster.name} already.",
                )

    def _find(self, field: str, name: str) -> Enclosure:
        if why := self.snapshot.unreadable.get(name):
            refuse(field, f"{name} could not be read. {why}")
        return enclosures_in(self.snapshot).get(name) or refuse(field, f"{name} is not a FlashSystem.")

    @property
    def both(self) -> tuple[Enclosure, Enclosure]:
        return self.system, self.second

    @property
    def hosts(self) -> list[str]:
        return list(self.system.array.hosts)

    def why_not(self, number: int) -> str:
        """Empty if all four canisters could cluster over the port with this id."""
        ports = [port for each in self.both for port in each.ports(number)]
        if len(ports) != 4 or ports[0].speaks == "none":
            return f"Port {number} is not an RDMA port on all four canisters."
        if len({port.speaks for port in ports}) > 1:
            return f"Port {number} is RoCE on some canisters and iWARP on others, which cannot talk to each other."
        if any(port.ips for port in ports):
            return f"Port {number} has host or replication addresses. Clustering needs ports of its own."
        return ""

    def usable_ports(self) -> dict[int, Ethernet]:
        """The first canister's, by port id."""
        numbers = sorted({port.number for port in self.system.array.ports.values()})
        return {number: self.system.ports(number)[0] for number in numbers if not self.why_not(number)}
