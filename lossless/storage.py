"""The storage side of a host or target, as read: what it offers, knows and is logged in to."""

from typing import Literal

from pydantic import Field

from lossless.values import Value

StorageProtocol = Literal["nvme_rdma", "nvme_tcp", "iser", "iscsi"]
PROTOCOL_LABELS = {"nvme_rdma": "NVMe/RDMA", "nvme_tcp": "NVMe/TCP", "iser": "iSER", "iscsi": "iSCSI"}
RDMA_PROTOCOLS = ("nvme_rdma", "iser")
# Among a known host's initiators: the target admits any.
ANY_INITIATOR = "*"
# A detail of a host, and its value while the host's file system ignores SCSI disks.
DISK_FILTER, NVME_DISKS_ONLY = "StorNext cvpaths", "NVMe disks only"


def is_nvme(protocol: str) -> bool:
    return protocol.startswith("nvme")


class Portal(Value):
    """An address on which a target accepts logins."""

    address: str
    # Empty where the target does not say.
    port: str
    protocols: tuple[StorageProtocol, ...]
    active: bool | None = None


class Controller(Value):
    """A target's controller or canister. A name that only discovery from a host reveals is None."""

    name: str
    ports: tuple[str, ...] = ()
    nqn: str | None = None
    iqn: str | None = None


class Login(Value):
    """A host's connection to one portal."""

    protocol: StorageProtocol
    address: str
    live: bool
    survives_reboot: bool | None = None


class KnownHost(Value):
    """A host as a target has it registered."""

    name: str
    protocol: StorageProtocol | None = None
    initiators: tuple[str, ...] = ()
    volumes: tuple[str, ...] = ()


class Storage(Value):
    """A list that is None was not read, or does not apply to this kind of device."""

    protocols: tuple[StorageProtocol, ...] | None = None
    # Why each of the other protocols cannot be used, such as a release that is too old.
    unavailable: dict[StorageProtocol, str] = Field(default_factory=dict)
    # Hosts.
    nqn: str | None = None
    iqn: str | None = None
    logins: tuple[Login, ...] | None = None
    # Protocols whose logins cannot be read, and so are missing from `logins`.
    unlisted: tuple[StorageProtocol, ...] = ()
    # Since it booted, an NVMe/RDMA login has failed because the adapter had no memory regions left.
    ran_out_of_regions: bool = False
    # Targets.
    controllers: tuple[Controller, ...] = ()
    portals: tuple[Portal, ...] | None = None
    hosts: tuple[KnownHost, ...] | None = None
    volumes: tuple[str, ...] | None = None
    # Whatever else steps alter and read back, by a label that operators can read.
    details: dict[str, str] = Field(default_factory=dict)

    def facts(self) -> dict[str, str]:
        """Everything that a step can alter, in words. What is not listed is absent."""
        facts = dict(self.details)
        for login in self.logins or ():
            label = f"{PROTOCOL_LABELS[login.protocol]} login to {login.address}"
            facts[label] = "live" if login.live else "down"
            if login.survives_reboot:
                facts[f"{label} after a reboot"] = "made again"
        for portal in self.portals or ():
            facts[f"Portal {portal.address}"] = f"on {portal.port}" if portal.port else "listed"
        for host in self.hosts or ():
            facts[f"Host {host.name}"] = ", ".join(host.initiators) or "no initiator"
            facts |= {f"Volume {volume} for {host.name}": "mapped" for volume in host.volumes}
        return facts
