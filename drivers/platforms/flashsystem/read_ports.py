"""Ethernet ports and their addresses. The release decides the commands: old ones still answer, wrongly."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from drivers.platforms.flashsystem import fields
from drivers.platforms.flashsystem.cli import DELIMITED, Listings, Row, groups, pairs
from drivers.platforms.flashsystem.model import Array, Ethernet, Ip
from drivers.replies import mac_address
from lossless.state import Port

# Service addresses are always on this port.
_SERVICE_PORT = 1


class PortReader(ABC):
    """Call `list_ports` once `listings` are fetched, and `read_details` once what it returned is."""

    listings: ClassVar[tuple[str, ...]]

    def __init__(self, replies: Listings, array: Array) -> None:
        self.ports: dict[str, Port] = {}
        # What each port says that it learned by DCBX.
        self.details: dict[str, str] = {}
        self._replies = replies
        self._array = array

    @abstractmethod
    def list_ports(self) -> Iterable[str]: ...

    @abstractmethod
    def read_details(self) -> None: ...

    def _add(self, row: Row, number: str, clustering: str) -> Ethernet:
        own = Ethernet(
            node=self._array.canisters[row["node_name"]].name,
            number=int(number),
            speaks=fields.transport(row.get("rdma_type", "")),
            clustering=clustering == "yes",
        )
        self.ports[own.name] = Port(
            name=own.name,
            mac=mac_address(row["MAC"]),
            link_up=fields.link_up(row),
            speed_mbps=fields.megabits(row["speed"]),
            adapter=f"{own.node} slot {row['adapter_location']}",
            carries_management=own.number == _SERVICE_PORT,
            needs_dcbx=True,
        )
        self._array.ports[own.name] = own
        return own

    def _note_dcbx(self, port: Ethernet, state: str, learned: str) -> None:
        if state and (port.ips or port.clustering):
            doubt = " (unreliable on the 25 Gb/s RoCE adapter)" if port.speaks == "roce_v2" else ""
            self.details[f"DCBX on {port.name}"] = f"{state}, {learned}{doubt}"


class WithPortsets(PortReader):
    listings = tuple(f"svcinfo {name} {DELIMITED}" for name in ("lsportethernet", "lsportset", "lsip"))

    def list_ports(self) -> Iterable[str]:
        ports, portsets, addresses = self.listings
        self._commands = dict(self._replies.rows(ports, self._port) or ())
        self._array.portsets = dict(
            self._replies.rows(portsets, lambda row: (row["name"], row["type"])) or ()
        )
        for node, number, ip in self._replies.rows(addresses, self._address) or ():
            if port := self._array.ports.get(f"{node}/{number}"):
                port.ips = sorted([*port.ips, ip], key=lambda each: (each.cidr, each.portset))
            # A management address belongs to no node: it moves with the configuration node.
            for name in (f"{each}/{number}" for each in self._array.canisters if not node):
                if name in self.ports:
                    self.ports[name] = self.ports[name].replace(carries_management=True)
        return self._commands.values()

    def _port(self, row: Row) -> tuple[str, str]:
        own = self._add(row, row["port_id"], row.get("eth_clustering", ""))
        own.for_hosts = row["host"] == "yes"
        uses = [use for use in ("host", "storage", "replication", "management") if row.get(use) == "yes"]
        own.management_only = uses == ["management"]
        if own.management_only:
            self.ports[own.name] = self.ports[own.name].replace(kind="management")
        return own.name, f"svcinfo lsportethernet -node {int(row['node_id'])} {own.number}"

    @staticmethod
    def _address(row: Row) -> tuple[str, int, Ip]:
        ip = fields.ip(
            row["IP_address"],
            row["prefix"],
            vlan=row["vlan"],
            gateway=row["gateway"],
            portset=row["portset_name"],
        )
        return row["node_name"], int(row["port_id"]), ip

    def read_details(self) -> None:
        for name, command in self._commands.items():
            self._replies.parse(command, partial(self._detail, self._array.ports[name]))

    def _detail(self, port: Ethernet, text: str) -> None:
        view = dict(pairs(text))
        port.mtu, port.top_speed_mbps = fields.number(view["mtu"]), fields.megabits(view.get("max_speed", ""))
        paused = view.get("pfc_enabled_clustering" if port.clustering else "pfc_enabled_host_attach")
        self._note_dcbx(port, view.get("dcbx_state", ""), f"PFC for its tag: {paused or 'not reported'}")


class BeforePortsets(PortReader):
    listings = (f"svcinfo lsportip {DELIMITED}",)

    def list_ports(self) -> Iterable[str]:
        self._replies.rows(self.listings[0], self._port)
        numbers = sorted({port.number for port in self._array.ports.values()})
        self._commands = [f"svcinfo lsportip {number}" for number in numbers]
        return self._commands

    def _port(self, row: Row) -> None:
        # The other row of each port is for its partner's address.
        if row["failover"] != "no":
            return
        own = self._add(row, row["id"], row.get("is_rdma_clustering", ""))
        own.for_hosts = row["host"] != "no" or not row["IP_address"]
        for suffix, mask in (("", "mask"), ("_6", "prefix_6")):
            if address := row[f"IP_address{suffix}"]:
                vlan, gateway = row[f"vlan{suffix}"], row[f"gateway{suffix}"]
                own.ips.append(fields.ip(address, row[mask], vlan=vlan, gateway=gateway))

    def read_details(self) -> None:
        for command in self._commands:
            self._replies.parse(command, self._blocks)

    def _blocks(self, text: str) -> None:
        views = [view for view in groups(text, "id") if view["failover"] == "no"]
        if not views:
            raise ValueError("no port")
        for view in views:
            port = self._array.ports[f"{view['node_name']}/{view['id']}"]
            port.mtu = fields.number(view["mtu"])
            self._note_dcbx(port, view["dcbx_state"], f"PFC on tags: {view['pfc_enabled_tags'] or 'none'}")
