"""A Linux host with subsystems in configfs. The portal only reads them, so they last across a reboot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lab.platforms.linux.host import LinuxHost
from lab.storage import ANYONE, Portal
from lab.wire import StoragePort
from lab.world import World

CONFIGFS = "/sys/kernel/config/nvmet"
SUBSYSTEM = "nqn.2024-01.com.example:volumes"
HOST_KEY = "DHHC-1:00:bGFiLWRoY2hhcC1rZXktZm9yLXRlc3RzLW9ubHkhISEh:"


@dataclass(kw_only=True)
class Subsystem:
    allow_any_host: bool = False
    allowed_hosts: list[str] = field(default_factory=list)
    # Whether each namespace is enabled, by its number.
    namespaces: dict[int, bool] = field(default_factory=lambda: {1: True})


@dataclass(kw_only=True)
class Listener:
    """One of nvmet's ports. It listens while it has a subsystem."""

    address: str
    transport: str = "rdma"
    service: str = "4420"
    subsystems: list[str] = field(default_factory=list)


class NvmetTarget(LinuxHost):
    """`set_up_storage` also makes a listener for every subsystem. Edit either within `arranging`."""

    platform = "nvmet"
    role = "target"

    def __init__(
        self, name: str, world: World, *, transports: Sequence[str] = ("rdma", "tcp"), **options: Any
    ) -> None:
        super().__init__(name, world, **options)
        self.subsystems = {SUBSYSTEM: Subsystem()}
        self.listeners: list[Listener] = []
        self._transports = transports

    def allow(self, nqn: str, subsystem: str = SUBSYSTEM) -> None:
        with self.arranging():
            self.subsystems[subsystem].allowed_hosts.append(nqn)

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        super().configure_storage(port, storage)
        address = (storage.address or "").partition("/")[0]
        if address and all(each.address != address for each in self.listeners):
            self.listeners += (
                Listener(address=address, transport=each, subsystems=list(self.subsystems))
                for each in self._transports
            )

    def portals(self) -> Sequence[Portal]:
        held = {
            cidr.partition("/")[0]: port
            for port in self.data_ports
            for link in self.kernel.above(port)
            for cidr in link.addresses
        }
        return [
            Portal(
                port=port,
                address=address,
                protocols=("nvme_rdma" if listener.transport == "rdma" else "nvme_tcp",),
                name=name,
                hosts=dict.fromkeys(
                    [ANYONE] if subsystem.allow_any_host else subsystem.allowed_hosts, (name,)
                ),
            )
            for listener in self.listeners
            for address, port in held.items()
            for name, subsystem in self.subsystems.items()
            if listener.address in (address, "0.0.0.0")
            and listener.service == "4420"
            and name in listener.subsystems
        ]

    def storage_files(self) -> dict[str, str]:
        return super().storage_files() | {
            f"{CONFIGFS}/{path}": f"{text}\n" for path, text in self._configfs()
        }

    def _configfs(self) -> Iterator[tuple[str, object]]:
        """A link is shown by one of the files that it leads to."""
        for name, subsystem in self.subsystems.items():
            yield f"subsystems/{name}/attr_allow_any_host", int(subsystem.allow_any_host)
            for host in subsystem.allowed_hosts:
                yield f"hosts/{host}/dhchap_key", HOST_KEY
                yield f"subsystems/{name}/allowed_hosts/{host}/dhchap_key", HOST_KEY
            for number, enabled in subsystem.namespaces.items():
                yield f"subsystems/{name}/namespaces/{number}/enable", int(enabled)
        for number, listener in enumerate(self.listeners, 1):
            yield f"ports/{number}/addr_trtype", listener.transport
            yield f"ports/{number}/addr_traddr", listener.address
            yield f"ports/{number}/addr_trsvcid", listener.service
            for name in listener.subsystems:
                yield f"ports/{number}/subsystems/{name}/attr_version", "1.3"
