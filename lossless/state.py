"""What a driver read from one device, in vendor-neutral terms.

Nothing here may change between two reads of an unchanged device: no uptime, no counters. Nothing
here may hold a secret.
"""

import hashlib
import json
from itertools import pairwise
from typing import Literal

from pydantic import Field, JsonValue, field_validator

from lossless.findings import Severity
from lossless.storage import Storage
from lossless.values import Dscp, Priorities, Priority, Reading, Role, Value, VlanIds

RdmaTransport = Literal["roce_v2", "roce_v1", "iwarp", "none"]
Pause = Literal["off", "receive", "send", "both"]
# "both" matches either field. A port that reads 802.1p only in frames that are not IP trusts "dscp".
Trust = Literal["pcp", "dscp", "both", "none"]

SENT = "last sent"


class Ecn(Value):
    """ECN on one priority. The thresholds are None on a NIC, and where a switch picks its own."""

    min_bytes: int | None = None
    max_bytes: int | None = None
    probability_percent: int | None = None


class Settings(Value):
    """How one port treats storage traffic, with device-wide and inherited settings resolved."""

    # The largest IP packet, whatever headers the platform counts in its own figure.
    mtu: Reading[int] = None
    # Some switches give their no-drop class a limit of its own.
    lossless_mtu: Reading[int] = None
    # VLANs that are both allowed and defined, less the untagged one.
    tagged_vlans: Reading[VlanIds] = None
    # 0 where untagged frames join no VLAN: a host, a routed port, or a trunk that drops them.
    untagged_vlan: Reading[int] = None
    pfc_priorities: Reading[Priorities] = None
    pause: Reading[Pause] = None
    trust: Reading[Trust] = None
    # Marking on arrival to priority. A marking that is not listed lands on priority 0.
    pcp_map: Reading[dict[Priority, Priority]] = None
    dscp_map: Reading[dict[Dscp, Priority]] = None
    # Each of the eight priorities to its egress class, numbered as the device does.
    queue_map: Reading[dict[Priority, int]] = None
    # Each priority to the share of its class. Strict and vendor-scheduled ones are left out.
    ets_percent: Reading[dict[Priority, int]] = None
    strict_priorities: Reading[Priorities] = None
    # Only the priorities on which ECN is on.
    ecn: Reading[dict[Priority, Ecn]] = None
    watchdog: Reading[bool] = None
    headroom_bytes: Reading[int] = None
    # Whether the port runs what its peer advertises by DCBX, and whether it advertises its own.
    willing: Reading[bool] = None
    sends_dcbx: Reading[bool] = None

    # Hosts and targets only: what they speak, and how they mark what they send.
    transport: Reading[RdmaTransport] = None
    rdma_priority: Reading[Priority] = None
    rdma_dscp: Reading[Dscp] = None
    cnp_dscp: Reading[Dscp] = None
    cluster_priority: Reading[Priority] = None


class Address(Value):
    """An address with its prefix length. A VLAN subinterface's belongs to the port beneath it."""

    cidr: str
    vlan: int | None = None


class Neighbour(Value):
    """One LLDP speaker heard on a port, spelt as it was reported."""

    system_name: str | None = None
    chassis_id: str | None = None
    port_id: str | None = None
    port_description: str | None = None
    management_address: str | None = None


class Adapter(Value):
    """One card. Ports that name the same adapter reset together."""

    name: str
    model: str | None = None
    driver: str | None = None
    driver_version: str | None = None
    firmware: str | None = None
    transports: tuple[RdmaTransport, ...] | None = None


class Port(Value):
    name: str
    kind: Literal["physical", "lag", "vnic", "management", "infiniband"] = "physical"
    # Other spellings that a neighbour may report, such as a short name.
    aliases: tuple[str, ...] = ()
    description: str = ""
    # Lower case with colons.
    mac: str | None = None
    enabled: bool | None = None
    link_up: bool | None = None
    speed_mbps: int | None = None
    fec: str | None = None
    cable_metres: int | None = None
    adapter: str | None = None
    # The cage that a breakout lane comes from.
    breakout_of: str | None = None
    # A LAG's members, or the physical ports that a vNIC may use: just one when it is pinned.
    members: tuple[str, ...] = ()
    mlag_id: int | None = None
    peer_link: bool = False
    routed: bool = False
    # Whether the portal's own connection, or the management VLAN, rides this port.
    carries_management: bool = False
    # Whatever else writes this port's DCB settings, such as "Network ATC" or "lldpad".
    owner: str | None = None
    # The kind of DCBX that the port has settled on: the standard one, or its forerunner.
    dcbx_version: Literal["ieee", "cee"] | None = None
    # It has no PFC or ETS settings of its own, and runs whatever its switch advertises.
    needs_dcbx: bool = False
    addresses: tuple[Address, ...] = ()
    neighbours: tuple[Neighbour, ...] = ()
    # A port without link reports what it will run once it has one.
    in_force: Settings = Settings()
    # Each of these two is None unless it differs from the one before it.
    configured: Settings | None = None
    saved: Settings | None = None

    @property
    def as_configured(self) -> Settings:
        return self.configured or self.in_force

    @property
    def after_reboot(self) -> Settings:
        return self.saved or self.as_configured


class StorageHealth(Value):
    """Whether the storage that a node serves or uses could stand the loss of another node."""

    healthy: bool
    detail: str = ""


class RdmaCluster(Value):
    """Cluster software that uses RDMA only while every node has IEEE DCBX and PFC on one priority."""

    product: str
    id: str
    priority: Priority
    # The ports of this node that carry its traffic.
    ports: tuple[str, ...]


AdvisedCheck = Literal["host_setup", "adapter_setup", "teaming", "sr_iov", "smb"]


class Advisory(Value):
    """A fault by a rule that only this platform has. Its driver finds it, and the checks report it."""

    code: AdvisedCheck
    subject: str
    severity: Severity = Severity.WARNING
    # It counts only if RDMA storage uses one of these. With none, it concerns the whole device.
    ports: tuple[str, ...] = ()
    # Follows "On DEVICE, ".
    problem: str
    expected: str = ""
    actual: str = ""
    fix: str


class State(Value):
    platform: str
    role: Role
    hostname: str | None = None
    model: str | None = None
    version: str | None = None
    serial: str | None = None
    chassis_id: str | None = None
    adapters: tuple[Adapter, ...] = ()
    ports: tuple[Port, ...] = ()
    vlans: VlanIds | None = None
    # A switch's routed VLAN interfaces.
    gateways: tuple[Address, ...] = ()
    mlag_domain: str | None = None
    # Names of the Settings fields that this device cannot set port by port.
    device_wide: tuple[str, ...] = ()
    # False when the saved configuration could not be read, so `Port.saved` says nothing.
    saved_known: bool = True
    reboot_pending: bool = False
    storage_health: Reading[StorageHealth] = None
    storage: Storage | None = None
    rdma_cluster: RdmaCluster | None = None
    advisories: tuple[Advisory, ...] = ()
    # The checks that the driver made, each with why it is incomplete, or with nothing.
    advised: dict[AdvisedCheck, str] = Field(default_factory=dict)
    # Output that could not be understood, each message naming its command.
    problems: tuple[str, ...] = ()
    # The device's own objects (policy names and the like) that its planner edits and restores.
    # Those of the saved configuration go under the key "saved".
    native: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("ports")
    @classmethod
    def _share_equal_settings(cls, ports: tuple[Port, ...]) -> tuple[Port, ...]:
        """Settings are most of a state's memory, and neighbouring ports mostly have the same."""
        for before, port in pairwise(ports):
            if port.in_force == before.in_force:
                # In place, though it is frozen: its value stays the same, and a copy is slow.
                vars(port)["in_force"] = before.in_force
        return ports

    @property
    def port_by_name(self) -> dict[str, Port]:
        """Built on every call, so keep the result."""
        return {port.name: port for port in self.ports}

    @property
    def sent(self) -> dict[str, str]:
        """By port, what a change last sent that cannot be read back. Only a change's own reads have it."""
        sent = self.native.get(SENT)
        return {port: str(line) for port, line in sent.items()} if isinstance(sent, dict) else {}

    def configuration_digest(self) -> str:
        """Equal for two reads exactly when the running configuration that Dropless sees is."""
        configured = _dumped({port.name: port.as_configured for port in self.ports})
        native = {key: value for key, value in self.native.items() if key != "saved"}
        return _digest(configured, native)

    def saved_digest(self) -> str:
        """The same for what a reboot would leave."""
        saved = _dumped({port.name: port.after_reboot for port in self.ports})
        return _digest(saved, self.native.get("saved"))


def _dumped(by_port: dict[str, Settings]) -> dict[str, object]:
    """Most ports share their settings with others."""
    distinct = {id(settings): settings for settings in by_port.values()}
    dumps = {key: settings.model_dump(mode="json") for key, settings in distinct.items()}
    return {name: dumps[id(settings)] for name, settings in by_port.items()}


def _digest(*documents: object) -> str:
    return hashlib.sha256(json.dumps(documents, sort_keys=True).encode()).hexdigest()
