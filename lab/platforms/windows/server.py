"""What cmdlets can see of the host that they run on."""

from typing import Protocol

from lab.platforms.windows.machine import Cluster, DcbStore, Intent, Machine, Nic
from lab.traffic import PortCounters
from lab.world import World


class Server(Protocol):
    name: str
    world: World
    machine: Machine
    cluster: Cluster | None
    # Network ATC's storage intents.
    intents: dict[str, Intent]
    # The names of services that are installed beside Windows's own.
    services: set[str]

    def mac(self, port: str = "") -> str: ...

    def uptime_seconds(self) -> float: ...

    def is_connected(self, nic: Nic) -> bool: ...

    def operational(self, nic: Nic) -> DcbStore: ...

    def restart_adapter(self, nic: Nic) -> None: ...

    def interrupt(self, nic: Nic, *, flap: bool = False) -> None: ...

    def counters_of(self, nic: Nic) -> PortCounters: ...
