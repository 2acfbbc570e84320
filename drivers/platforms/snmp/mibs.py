"""The standard objects that are read, and their values by type. Agents leave out what they like."""

from collections import defaultdict

from drivers import snmp_text
from drivers.access import Channel
from drivers.replies import Replies
from drivers.snmp_text import Columns, Oid

_GROUPS = {
    # SNMPv2-MIB and IF-MIB
    "1.3.6.1.2.1.1": {"sysDescr": 1, "sysUpTime": 3, "sysName": 5},
    "1.3.6.1.2.1.2.2.1": {
        "ifDescr": 2, "ifType": 3, "ifMtu": 4, "ifPhysAddress": 6, "ifAdminStatus": 7, "ifOperStatus": 8,
        "ifInDiscards": 13, "ifInErrors": 14, "ifOutDiscards": 19, "ifOutErrors": 20,
    },
    "1.3.6.1.2.1.31.1.1.1": {"ifName": 1, "ifHCInOctets": 6, "ifHCOutOctets": 10, "ifHighSpeed": 15, "ifAlias": 18},
    # EtherLike-MIB
    "1.3.6.1.2.1.10.7.2.1": {"dot3StatsFCSErrors": 3},
    "1.3.6.1.2.1.10.7.10.1": {
        "dot3PauseAdminMode": 1, "dot3PauseOperMode": 2, "dot3InPauseFrames": 3, "dot3OutPauseFrames": 4,
    },
    # BRIDGE-MIB and Q-BRIDGE-MIB
    "1.3.6.1.2.1.17.1.4.1": {"dot1dBasePortIfIndex": 2},
    "1.3.6.1.2.1.17.7.1.4.3.1": {"dot1qVlanStaticEgressPorts": 2, "dot1qVlanStaticUntaggedPorts": 4},
    "1.3.6.1.2.1.17.7.1.4.5.1": {"dot1qPvid": 1},
    # ENTITY-MIB
    "1.3.6.1.2.1.47.1.1.1.1": {
        "entPhysicalClass": 5, "entPhysicalSoftwareRev": 10, "entPhysicalSerialNum": 11, "entPhysicalModelName": 13,
    },
    # IEEE8023-LAG-MIB
    "1.2.840.10006.300.43.1.2.1.1": {"dot3adAggPortAttachedAggID": 13},
    # LLDP-MIB
    "1.0.8802.1.1.2.1.3": {"lldpLocChassisIdSubtype": 1, "lldpLocChassisId": 2},
    "1.0.8802.1.1.2.1.3.7.1": {"lldpLocPortId": 3},
    "1.0.8802.1.1.2.1.4.1.1": {
        "lldpRemChassisIdSubtype": 4, "lldpRemChassisId": 5, "lldpRemPortIdSubtype": 6, "lldpRemPortId": 7,
        "lldpRemPortDesc": 8, "lldpRemSysName": 9,
    },
}  # fmt: skip
OBJECTS: dict[str, Oid] = {
    name: (*map(int, group.split(".")), number)
    for group, members in _GROUPS.items()
    for name, number in members.items()
}
SCALAR = (0,)


class Values:
    """Each getter gives None for a value that is absent or of another type."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns

    def rows(self, name: str) -> list[Oid]:
        return list(self._columns[name])

    def number(self, name: str, row: Oid = SCALAR) -> int | None:
        value = self._columns[name].get(row)
        return value if isinstance(value, int) else None

    def octets(self, name: str, row: Oid = SCALAR) -> bytes | None:
        value = self._columns[name].get(row)
        return value if isinstance(value, bytes) else None

    def text(self, name: str, row: Oid = SCALAR) -> str | None:
        return (self.octets(name, row) or b"").decode(errors="replace").strip("\0 \r\n") or None

    def mac(self, name: str, row: Oid = SCALAR) -> str | None:
        octets = self.octets(name, row) or b""
        return octets.hex(":") if len(octets) == 6 and any(octets) else None


class Agent(Replies):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel, lambda channel, command: channel.run(command, patience=2).text)

    def get(self, names: str) -> Values:
        return self._values(f"get {names}")

    def walk(self, names: str) -> Values:
        return self._values(f"walk {names}")

    def _values(self, command: str) -> Values:
        if (reply := self.text(command)) is not None:
            try:
                return Values(snmp_text.parse(reply))
            except ValueError:
                self.note(command, "gave a reply that is cut short or not understood")
        return Values(defaultdict(dict))
