"""The OS10 lines that Dropless reads."""

import re
from collections.abc import Iterable

from drivers.config_text import expand_numbers
from drivers.dell.model import Lines, number
from drivers.dell.names import order_of
from drivers.dell.parser import Kind, Parser, Table

ACCESS = "switchport access vlan"
ALLOWED = "switchport trunk allowed vlan"
MODE = "switchport mode"
PFC = "priority-flow-control"
DOT1P = "trust-map dot1p"
DSCP = "trust-map dscp"
QUEUE_MAP = "qos-map traffic-class"
NETWORK_QOS = "service-policy input type network-qos"
QUEUING = "service-policy output type queuing"
SYSTEM = "system qos"
# Each line that attaches an object, to the words that define one.
DEFINED_BY = {
    QUEUE_MAP: QUEUE_MAP,
    NETWORK_QOS: "policy-map type network-qos",
    QUEUING: "policy-map type queuing",
    DOT1P: "trust dot1p-map",
    DSCP: "trust dscp-map",
}

_KINDS: dict[str, Kind] = {
    "ethernet": "physical",
    "port-channel": "lag",
    "vlan": "vlan",
    "mgmt": "management",
}
_BY_INITIAL = {name[0]: kind for name, kind in _KINDS.items()}
_ALLOWED = re.compile(rf"(no )?{ALLOWED}(?: (add|remove))?(?: (.+))?")
_CHANNEL = re.compile(r"channel-group ([0-9]{1,4})(?: mode \w+)?")
_ATTACHING = {
    **dict.fromkeys(DEFINED_BY, r"\S+"),
    "service-policy input type qos": r"\S+",
    "random-detect": ".*",
    "ets": "mode o(?:n|ff)",
}
_LIST = "[0-7](?:[,-][0-7])*"
_CURVE = "minimum-threshold [0-9]{1,6} maximum-threshold [0-9]{1,6}(?: drop-probability [0-9]{1,3})?(?: .*)?"


class _Entries(Table):
    """A map's lines. Several may name one target, so each is its own key."""

    def __init__(self, pattern: str) -> None:
        self._entry = re.compile(pattern)

    def store(self, text: str, targets: Iterable[Lines]) -> bool | None:
        if not self._entry.match(text):
            return None
        for lines in targets:
            lines[text] = text
        return True


class Os10Parser(Parser):
    label = "Dell OS10"
    # Arista and Cisco also have ports of three numbers, which they print as "Ethernet1/1/1".
    own = re.compile(
        r"interface (?:range )?(?:eth(?:ernet)? ?|Ethernet )[0-9]+/[0-9]+/[0-9]"
        r"|service-policy (?:in|out)put type |trust (?:dot1p|dscp)-map "
    )
    foreign = re.compile(
        r"(?i:interface (?:range )?ethernet ?[0-9]+(?:/[0-9]+)?(?:[ -]|$))"
        r"|version [0-9]+\.|feature (?:lldp|lacp|vpc)$|service-policy type "
    )
    global_table = Table({"dcbx enable": "", "default mtu": "[0-9]{4}"})
    interface_table = Table(
        {
            **_ATTACHING,
            "description": ".*",
            "shutdown": "",
            "mtu": "[0-9]{4}",
            MODE: "access|trunk",
            ACCESS: "[0-9]{1,4}",
            "flowcontrol receive": "on|off",
            "flowcontrol transmit": "on|off",
            PFC: "mode o(?:n|ff)",
            "vlt-port-channel": "[0-9]{1,4}",
        },
        negatable=["shutdown", ACCESS],
    )
    object_header = re.compile(
        r"(system(?= qos$)|wred|(?:class|policy)-map type (?:network-qos|queuing)|trust (?:dot1p|dscp)-map"
        rf"|{QUEUE_MAP}) \S+"
    )
    object_tables = {
        "system": Table(_ATTACHING),
        "wred": Table(
            {
                "random-detect ecn": "",
                "random-detect color green": _CURVE,
                "random-detect minimum-threshold": ".*",
            }
        ),
        "class-map type network-qos": Table({"match qos-group": _LIST}),
        "class-map type queuing": Table({"match queue": _LIST}),
        "policy-map type network-qos": Table({"pause": ".*", "pfc-cos": _LIST}),
        "policy-map type queuing": Table(
            {"bandwidth": "percent (?:100|[0-9]{1,2})", "priority": ".*", "random-detect": ".+"}
        ),
        "trust dot1p-map": _Entries("qos-group "),
        "trust dscp-map": _Entries("qos-group "),
        QUEUE_MAP: _Entries("queue "),
    }

    @staticmethod
    def spell(kind: str) -> str | None:
        return next((name for name in _KINDS if kind[1:] and name.startswith(kind)), None)

    @staticmethod
    def kind_of(name: str) -> Kind:
        return _BY_INITIAL[name[0]]

    def parse(self, text: str) -> None:
        # With one match line, it makes no difference to a class-map whether any or all must match.
        super().parse(re.sub(r"(class-map type \S{1,20}) match-a(?:ny|ll)\b", r"\1", text))

    def membership_line(self, text: str, kind: str, names: list[str]) -> bool:
        config = self.config
        if kind == "vlt" and text.startswith("discovery-interface "):
            config.peer_links.update(self.listed(text.partition(" ")[2]))
        elif joined := _CHANNEL.fullmatch(text):
            config.lag_of |= dict.fromkeys(names, f"port-channel{joined[1]}")
        elif allowed := _ALLOWED.fullmatch(text):
            self._allow(names, allowed[3], removing=bool(allowed[1]) or allowed[2] == "remove")
        elif text == "no switchport":
            for name in names:
                lines = config.interfaces[name]
                config.interfaces[name] = {
                    key: line for key, line in lines.items() if key not in (MODE, ACCESS)
                }
                config.interfaces[name]["routed"] = text
                config.tagged.pop(name, None)
        else:
            for name in names if text.startswith("switchport") else ():
                config.interfaces[name].pop("routed", None)
                if text == f"{MODE} access":
                    config.tagged.pop(name, None)
            return False
        return True

    def _allow(self, names: list[str], listed: str | None, *, removing: bool) -> None:
        """The line adds to the list, and does not replace it."""
        if not listed and not removing:
            self.problems.append(
                f"has an empty list of allowed VLANs, which a switch would refuse, on {names[0]}"
            )
            return
        vlans = expand_numbers(listed or "1-4094", 4094)
        for name in names:
            tagged = self.config.tagged.setdefault(name, set())
            tagged.difference_update(vlans) if removing else tagged.update(vlans)

    def set_defaults(self) -> None:
        config = self.config
        if size := number(config.lines, "default mtu"):
            config.defaults["mtu"] = f"mtu {size}"
        elif config.version and order_of(config.version)[:2] < [10, 5]:
            config.defaults["mtu"] = "mtu 1532"
        if config.version:
            # A printed listing shows flow control wherever it is on.
            config.defaults["flowcontrol receive"] = "flowcontrol receive off"
        else:
            # A printed trunk shows its untagged VLAN if it has one. A typed one keeps the default.
            config.defaults[ACCESS] = f"{ACCESS} 1"
