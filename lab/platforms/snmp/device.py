"""A 12-port smart switch like the NETGEAR XS712T. Its objects follow the MIBs, not a capture."""

import random
import socket
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pysnmp.proto.api import v2c

from lab.device import LabDevice
from lab.platforms.snmp.agent import Agent, Objects
from lab.session import Server
from lab.wire import PortView, StoragePort
from lab.world import World

_MIB_2 = "1.3.6.1.2.1"
_LLDP = "1.0.8802.1.1.2.1"
_JUMBO_MTU = 9198
# So that a client which takes one numbering for the other is caught out.
_INDEX_ABOVE_BRIDGE_PORT = 100


class SmartSwitch(LabDevice):
    platform = "snmp"
    role = "switch"
    protocol = "snmp"
    system_description = "XS712T ProSafe 12-Port 10 Gigabit Ethernet (10GbE) Smart Switch, 6.1.0.12, B6.1.0.1"
    # The passwords are its communities.
    username = read_only_username = ""
    secrets = (LabDevice.password, LabDevice.read_only_password)

    def __init__(self, name: str, world: World) -> None:
        super().__init__(name, world)
        self.ports = {f"xg{number}": PortView(speed_mbps=10_000, untagged_vlan=1) for number in range(1, 13)}

    @property
    def data_ports(self) -> Sequence[str]:
        return list(self.ports)

    def running(self) -> object:
        return dict(self.ports)

    def saved(self) -> object:
        return self.running()

    def boot(self) -> None:
        """It saves each change as it is made."""

    def port_view(self, port: str) -> PortView:
        return self.ports[port]

    def randomise(self, chance: random.Random) -> None:
        for name, view in self.ports.items():
            self.ports[name] = replace(
                view,
                mtu=chance.choice((1500, _JUMBO_MTU)),
                tagged_vlans=frozenset(chance.sample((10, 20, 30), chance.randrange(3))),
                global_pause=chance.random() < 0.3,
            )

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        self.ports[port] = replace(
            self.ports[port],
            mtu=_JUMBO_MTU if storage.mtu > 1500 else 1500,
            tagged_vlans=frozenset([storage.vlan] if storage.tagged else []),
            untagged_vlan=1 if storage.tagged else storage.vlan,
        )

    def new_identity(self) -> bytes:
        return b""

    async def serve(self, listener: socket.socket, identity: bytes) -> Server:
        agent = Agent(self, self._objects)
        await agent.start(listener)
        return agent

    def _objects(self) -> Objects:
        found = [*self._system(), *self._vlans()]
        for number, port in enumerate(self.ports, 1):
            found += [*self._interface(number, port), *self._lldp(number, port)]
        return {tuple(map(int, oid.split("."))): value for oid, value in found}

    def _system(self) -> Iterator[tuple[str, Any]]:
        yield f"{_MIB_2}.1.1.0", _text(self.system_description)
        yield f"{_MIB_2}.1.2.0", v2c.ObjectIdentifier("1.3.6.1.4.1.4526")
        yield f"{_MIB_2}.1.3.0", v2c.TimeTicks(int(self.uptime_seconds() * 100) % 2**32)
        yield f"{_MIB_2}.1.5.0", _text(self.name)
        yield f"{_MIB_2}.47.1.1.1.1.5.1", v2c.Integer(3)
        yield f"{_MIB_2}.47.1.1.1.1.11.1", _text(self.mac().replace(":", "").upper())
        yield f"{_LLDP}.3.1.0", v2c.Integer(4)
        yield f"{_LLDP}.3.2.0", _mac(self.mac())

    def _interface(self, number: int, port: str) -> Iterator[tuple[str, Any]]:
        view, counted, up = self.ports[port], self.counters(port), self.link_up(port)
        index = number + _INDEX_ABOVE_BRIDGE_PORT
        columns = {
            "2.2.1.2": _text(f"Slot: 0 Port: {number} 10G - Level"),
            "2.2.1.3": v2c.Integer(6),
            "2.2.1.4": v2c.Integer(view.mtu),
            "2.2.1.6": _mac(self.mac(port)),
            "2.2.1.7": v2c.Integer(1 if view.enabled else 2),
            "2.2.1.8": v2c.Integer(1 if up else 2),
            "2.2.1.13": _narrow(counted("rx_drops")),
            "2.2.1.14": _narrow(counted("crc_errors") + counted("oversize")),
            "2.2.1.19": _narrow(counted("tx_drops")),
            "2.2.1.20": _narrow(0),
            "10.7.2.1.3": _narrow(counted("crc_errors")),
            "10.7.10.1.1": v2c.Integer(4 if view.global_pause else 1),
            "10.7.10.1.2": v2c.Integer(4 if view.global_pause and up else 1),
            "10.7.10.1.3": _narrow(counted("rx_global_pause")),
            "10.7.10.1.4": _narrow(counted("tx_global_pause")),
            "31.1.1.1.1": _text(port),
            "31.1.1.1.6": v2c.Counter64(counted("rx_bytes")),
            "31.1.1.1.10": v2c.Counter64(counted("tx_bytes")),
            "31.1.1.1.15": v2c.Gauge32(view.speed_mbps if up else 0),
            "31.1.1.1.18": _text(""),
        }
        yield from ((f"{_MIB_2}.{column}.{index}", value) for column, value in columns.items())
        yield f"{_MIB_2}.17.1.4.1.2.{number}", v2c.Integer(index)
        yield f"{_MIB_2}.17.7.1.4.5.1.1.{number}", v2c.Gauge32(view.untagged_vlan)

    def _vlans(self) -> Iterator[tuple[str, Any]]:
        views = self.ports.values()
        tagged = [view.tagged_vlans for view in views if isinstance(view.tagged_vlans, frozenset)]
        for vlan in {view.untagged_vlan for view in views}.union(*tagged):
            untagged = [view.untagged_vlan == vlan for view in views]
            egress = [view.untagged_vlan == vlan or vlan in view.tagged_vlans for view in views]
            yield f"{_MIB_2}.17.7.1.4.3.1.2.{vlan}", _bitmap(egress)
            yield f"{_MIB_2}.17.7.1.4.3.1.4.{vlan}", _bitmap(untagged)

    def _lldp(self, number: int, port: str) -> Iterator[tuple[str, Any]]:
        yield f"{_LLDP}.3.7.1.3.{number}", _text(port)
        if heard := self.neighbour(port):
            named = heard.role == "switch"
            columns = {
                4: v2c.Integer(4),
                5: _mac(heard.chassis_mac),
                6: v2c.Integer(5 if named else 3),
                7: _text(heard.port) if named else _mac(heard.port_mac),
                8: _text(heard.port),
                9: _text(heard.system_name),
            }
            yield from ((f"{_LLDP}.4.1.1.{column}.0.{number}.1", value) for column, value in columns.items())


def _text(text: str) -> Any:
    return v2c.OctetString(text.encode())


def _mac(mac: str) -> Any:
    return v2c.OctetString(bytes.fromhex(mac.replace(":", "")))


def _narrow(total: int) -> Any:
    return v2c.Counter32(total % 2**32)


def _bitmap(members: list[bool]) -> Any:
    """The first port is the highest bit of the first octet."""
    return v2c.OctetString(sum(0x8000 >> at for at, member in enumerate(members) if member).to_bytes(2))
