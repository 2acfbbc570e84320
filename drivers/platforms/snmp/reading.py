"""A switch's state from the standard MIBs. None of them says how PFC, ETS or ECN are set."""

import re
from collections import defaultdict
from typing import Literal

from drivers.platforms.snmp.mibs import SCALAR, Agent, Values
from drivers.snmp_text import Oid
from lossless.state import Neighbour, Pause, Port, Settings, State

PLATFORM = "snmp"

_INTERFACES = (
    "ifName ifDescr ifAlias ifType ifMtu ifPhysAddress ifAdminStatus ifOperStatus ifHighSpeed "
    "dot3PauseAdminMode dot3PauseOperMode dot3adAggPortAttachedAggID"
)
_BRIDGE = "dot1dBasePortIfIndex dot1qPvid dot1qVlanStaticEgressPorts dot1qVlanStaticUntaggedPorts"
_LLDP = (
    "lldpLocPortId lldpRemChassisIdSubtype lldpRemChassisId lldpRemPortIdSubtype lldpRemPortId "
    "lldpRemPortDesc lldpRemSysName"
)
_ENTITIES = "entPhysicalClass entPhysicalModelName entPhysicalSoftwareRev entPhysicalSerialNum"

# By ifType: ethernetCsmacd, its three obsolete synonyms, and ieee8023adLag.
_KINDS: dict[int | None, Literal["physical", "lag"]] = {
    6: "physical", 62: "physical", 69: "physical", 117: "physical", 161: "lag",
}  # fmt: skip
_PAUSE: dict[int | None, Pause] = {1: "off", 2: "send", 3: "receive", 4: "both"}
_UP, _UNKNOWN, _NOT_PRESENT = 1, 4, 6
_CHASSIS = 3
_CHASSIS_ID_IS_MAC, _PORT_ID_IS_MAC = 4, 3
_NETGEAR = re.compile(
    r"(?P<model>\S{1,40}) ProSafe[^,]{0,200}, (?P<version>[0-9][0-9.]{0,20})", re.IGNORECASE
)


def read(agent: Agent) -> State:
    system = agent.get("sysDescr sysName lldpLocChassisIdSubtype lldpLocChassisId")
    entities, interfaces = agent.walk(_ENTITIES), agent.walk(_INTERFACES)
    bridge, lldp = _Bridge(agent.walk(_BRIDGE)), agent.walk(_LLDP)
    names = _port_names(interfaces)
    if not names:
        agent.note("walk ifType", "found no Ethernet port. Check that the account's view includes IF-MIB")
    neighbours = _neighbours(lldp, names, bridge)
    members: defaultdict[Oid, list[str]] = defaultdict(list)
    lag_of = {}
    for row, name in names.items():
        lag = (interfaces.number("dot3adAggPortAttachedAggID", row) or 0,)
        if lag != row and lag in names:
            members[lag].append(name)
            lag_of[row] = lag
    ports = tuple(
        _port(interfaces, row, name, bridge.membership(lag_of.get(row, row))).replace(
            members=tuple(members[row]), neighbours=tuple(neighbours[row])
        )
        for row, name in names.items()
    )
    chassis = next(
        (
            row
            for row in entities.rows("entPhysicalClass")
            if entities.number("entPhysicalClass", row) == _CHASSIS
        ),
        (),
    )
    description = system.text("sysDescr") or ""
    netgear = _NETGEAR.match(description)
    return State(
        platform=PLATFORM,
        role="switch",
        hostname=system.text("sysName"),
        model=entities.text("entPhysicalModelName", chassis)
        or (netgear["model"] if netgear else description.partition("\n")[0].strip()[:80] or None),
        version=netgear["version"] if netgear else entities.text("entPhysicalSoftwareRev", chassis),
        serial=entities.text("entPhysicalSerialNum", chassis),
        chassis_id=_identifier(system, "lldpLocChassisId", SCALAR, _CHASSIS_ID_IS_MAC),
        ports=ports,
        vlans=bridge.vlans or None,
        saved_known=False,
        problems=tuple(agent.problems),
        native={"interfaces": {name: row[0] for row, name in names.items()}},
    )


def _port_names(interfaces: Values) -> dict[Oid, str]:
    """Nothing obliges an agent to give its interfaces different names."""
    rows: dict[str, Oid] = {}
    for row in interfaces.rows("ifType"):
        if (
            interfaces.number("ifType", row) in _KINDS
            and interfaces.number("ifOperStatus", row) != _NOT_PRESENT
        ):
            name = interfaces.text("ifName", row) or interfaces.text("ifDescr", row) or str(row[0])
            rows[f"{name} ({row[0]})" if name in rows else name] = row
    return {row: name for name, row in rows.items()}


def _port(interfaces: Values, row: Oid, name: str, membership: Settings) -> Port:
    admin, oper = interfaces.number("ifAdminStatus", row), interfaces.number("ifOperStatus", row)
    pause = interfaces.number("dot3PauseOperMode" if oper == _UP else "dot3PauseAdminMode", row)
    other_name = interfaces.text("ifDescr", row)
    return Port(
        name=name,
        kind=_KINDS[interfaces.number("ifType", row)],
        aliases=(other_name,) if other_name and other_name != name else (),
        description=interfaces.text("ifAlias", row) or "",
        mac=interfaces.mac("ifPhysAddress", row),
        enabled=None if admin is None else admin == _UP,
        link_up=None if oper in (None, _UNKNOWN) else oper == _UP,
        speed_mbps=interfaces.number("ifHighSpeed", row) or None,
        in_force=membership.replace(mtu=interfaces.number("ifMtu", row) or None, pause=_PAUSE.get(pause)),
    )


class _Bridge:
    """A bridge numbers its ports in its own way, and gives each VLAN's as a bitmap."""

    def __init__(self, values: Values) -> None:
        self._values = values
        self.interface_of: dict[int, Oid] = {
            row[0]: (values.number("dot1dBasePortIfIndex", row) or 0,)
            for row in values.rows("dot1dBasePortIfIndex")
        }
        self._number_of = {row: number for number, row in self.interface_of.items() if number}
        self.vlans = tuple(row[0] for row in values.rows("dot1qVlanStaticEgressPorts") if 1 <= row[0] <= 4094)

    def membership(self, interface: Oid) -> Settings:
        number = self._number_of.get(interface)
        if number is None:
            return Settings()
        untagged = self._values.number("dot1qPvid", (number,))
        tagged = tuple(
            vlan
            for vlan in self.vlans
            if vlan != untagged
            and self._lists("dot1qVlanStaticEgressPorts", vlan, number)
            and not self._lists("dot1qVlanStaticUntaggedPorts", vlan, number)
        )
        return Settings(tagged_vlans=tagged if self.vlans else None, untagged_vlan=untagged)

    def _lists(self, name: str, vlan: int, number: int) -> bool:
        octet, bit = divmod(number - 1, 8)
        bitmap = self._values.octets(name, (vlan,)) or b""
        return octet < len(bitmap) and bool(bitmap[octet] & (0x80 >> bit))


def _neighbours(lldp: Values, names: dict[Oid, str], bridge: _Bridge) -> defaultdict[Oid, list[Neighbour]]:
    """LLDP's port number should be the bridge's, or else the ifIndex. A name is surer than either."""
    row_named: dict[str | None, Oid] = {name: row for row, name in names.items()}
    heard: defaultdict[Oid, list[Neighbour]] = defaultdict(list)
    # A row's index is the time of its last change, the local port and a serial number.
    for row in sorted(
        (row for row in lldp.rows("lldpRemChassisId") if len(row) == 3), key=lambda row: row[1:]
    ):
        local = row[1:2]
        port = row_named.get(lldp.text("lldpLocPortId", local)) or bridge.interface_of.get(row[1], local)
        neighbour = Neighbour(
            system_name=lldp.text("lldpRemSysName", row),
            chassis_id=_identifier(lldp, "lldpRemChassisId", row, _CHASSIS_ID_IS_MAC),
            port_id=_identifier(lldp, "lldpRemPortId", row, _PORT_ID_IS_MAC),
            port_description=lldp.text("lldpRemPortDesc", row),
        )
        if neighbour not in heard[port][-1:]:
            heard[port].append(neighbour)
    return heard


def _identifier(values: Values, name: str, row: Oid, mac_subtype: int) -> str | None:
    is_mac = values.number(f"{name}Subtype", row) == mac_subtype
    return (is_mac and values.mac(name, row)) or values.text(name, row)
