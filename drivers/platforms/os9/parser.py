"""The OS9 lines that Dropless reads. VLANs and static LAGs list their ports, not the other way round."""

import re

from drivers.dell.model import value
from drivers.dell.parser import Kind, Parser, Table, vlan_of

# Each kind of interface as it is printed, to its short name. An abbreviation is the first that it fits.
SHORT_NAMES = {
    "TenGigabitEthernet": "Te",
    "twentyFiveGigE": "Tf",
    "fortyGigE": "Fo",
    "fiftyGigE": "Fi",
    "hundredGigE": "Hu",
    "GigabitEthernet": "Gi",
    "Port-channel": "Po",
    "ManagementEthernet": "Ma",
    "Vlan": "Vl",
}
DOT1P = "service-class dynamic dot1p"
BUFFER_POLICY = "dcb-policy buffer-threshold"
INPUT_POLICY = "service-policy input"
WATCHDOG = "storm-control pfc in queue-drop"
FOUR_QUEUES = [0, 0, 0, 1, 2, 3, 3, 3]

_EIGHT_QUEUES = [1, 0, 2, 3, 4, 5, 6, 7]
_KINDS: dict[str, Kind] = {"P": "lag", "M": "management", "V": "vlan"}
_MEMBERS = re.compile(r"(no )?(tagged|untagged|channel-member|peer-link) (.+)")
_LACP = re.compile(r"port-channel ([0-9]{1,4}) mode \w+")
# Microsoft's guide leaves the hyphen out.
_LOOSE_GROUP = re.compile(r"^([ \t]*)priority group ", re.MULTILINE)
_QUAD = re.compile(r"(?<!no )stack-unit ([0-9]{1,2}) port ([0-9]{1,3}) portmode quad")
_KB = "[0-9]{1,6}"


class Os9Parser(Parser):
    label = "Dell OS9"
    own = re.compile(
        r"dcb-map |dcb enable|portmode hybrid|stack-unit [0-9]|(?:un)?tagged [A-Za-z]"
        r"|interface (?:range )?(?:TenGigabitEthernet|twentyFiveGigE|fortyGigE|hundredGigE) [0-9]",
        re.IGNORECASE,
    )
    foreign = re.compile(r"switchport (?:mode (?:access|trunk)|access|trunk)|version [0-9]+\.|feature \w+$")
    global_table = Table(
        {
            "dcb enable": ".*",
            DOT1P: "",
            "service-class dot1p-mapping": ".*",
            "service-class wred ecn": ".*",
            "stack-unit 0 provision": ".*",
            "stack-unit 1 provision": ".*",
        },
        negatable=["dcb enable"],
    )
    interface_table = Table(
        {
            "description": ".*",
            "name": ".*",
            "shutdown": "",
            "mtu": "[0-9]{3,5}",
            "switchport": ".*",
            "portmode hybrid": "",
            "spanning-tree": ".*",
            "flowcontrol": "rx o(?:n|ff) tx o(?:n|ff)(?: .*)?",
            "dcb-map": r"\S+",
            "pfc priority": "[0-7](?:[,-][0-7])*",
            BUFFER_POLICY: r"\S+",
            "dcb-policy": ".*",
            "dcbx port-role": r"\S+",
            DOT1P: "",
            INPUT_POLICY: r"\S+(?: layer2)?",
            "service-policy output": r"\S+",
            WATCHDOG: "",
            "vlt-peer-lag port-channel": "[0-9]{1,4}",
        },
        negatable=["shutdown"],
    )
    object_header = re.compile(
        r"(dcb-map|dcb-buffer-threshold|policy-map-input|policy-map-output|qos-policy-output|wred-profile)"
        r" \S+(?: layer2)?"
    )
    object_tables = {
        "dcb-map": Table(
            {
                **{
                    f"priority-group {group}": "(?:bandwidth (?:100|[0-9]{1,2})|strict-priority)(?: .+)? pfc o(?:n|ff)"
                    for group in range(8)
                },
                "priority-pgid": "[0-7](?: [0-7]){7}",
                "pfc mode": "on|off",
            },
            negatable=["pfc mode"],
        ),
        "dcb-buffer-threshold": Table(
            {f"priority {each}": f"buffer-size {_KB} pause-threshold {_KB}(?: .*)?" for each in range(8)}
        ),
        "policy-map-input": Table({"trust diffserv": ".*", "trust dot1p": ".*", "service-queue": ".*"}),
        "policy-map-output": Table({f"service-queue {queue} qos-policy": r"\S+" for queue in range(8)}),
        "qos-policy-output": Table({"wred ecn": "", "wred green": r"\S+"}),
        "wred-profile": Table({"threshold": f"min {_KB} max {_KB}(?: max-drop-rate [0-9]{{1,3}})?"}),
    }

    @staticmethod
    def spell(kind: str) -> str | None:
        fitting = (
            name
            for name, short in SHORT_NAMES.items()
            if name.lower().startswith(kind) or kind == short.lower()
        )
        return next((f"{name} " for name in fitting), None) if kind[1:] else None

    @staticmethod
    def kind_of(name: str) -> Kind:
        return _KINDS.get(name[0], "physical")

    def parse(self, text: str) -> None:
        super().parse(_LOOSE_GROUP.sub(r"\1priority-group ", text))
        for unit, first in _QUAD.findall(text):
            lanes = (f"TenGigabitEthernet {unit}/{int(first) + lane}" for lane in range(4))
            self.config.cage_of |= {
                name: f"{unit}/{first}" for name in lanes if name in self.config.interfaces
            }

    def membership_line(self, text: str, kind: str, names: list[str]) -> bool:
        config = self.config
        if kind == "physical" and (joined := _LACP.fullmatch(text)):
            config.lag_of |= dict.fromkeys(names, f"Port-channel {joined[1]}")
            return True
        match = _MEMBERS.fullmatch(text)
        if not match or kind != {"channel-member": "lag", "peer-link": "vlt"}.get(match[2], "vlan"):
            return False
        removing, verb, ports = bool(match[1]), match[2], self.listed(match[3])
        vlans = set(map(vlan_of, names)) if kind == "vlan" else set()
        for port in ports:
            if verb == "tagged":
                tagged = config.tagged.setdefault(port, set())
                tagged.difference_update(vlans) if removing else tagged.update(vlans)
            elif verb == "untagged" and not removing:
                config.untagged[port] = min(vlans)
            elif verb == "untagged" and config.untagged.get(port) in vlans:
                del config.untagged[port]
            elif verb == "channel-member" and removing:
                config.lag_of.pop(port, None)
            elif verb == "channel-member":
                config.lag_of[port] = names[0]
            elif verb == "peer-link":
                config.peer_links.discard(port) if removing else config.peer_links.add(port)
        return True

    def set_defaults(self) -> None:
        config = self.config
        model = (
            value(config.lines, "stack-unit 0 provision")
            or value(config.lines, "stack-unit 1 provision")
            or ""
        )
        config.defaults["flowcontrol"] = (
            f"flowcontrol rx {'on' if model.startswith('S3048') else 'off'} tx off"
        )
        if model.startswith(("S4810", "S4820", "S6000", "S5048", "Z9000", "MXL")):
            config.defaults["mtu"] = "mtu 1554"
        # Blade switches can run DCB with no line for it, and a fragment may just leave the line out.
        if config.version and model.startswith(("S", "Z")):
            config.defaults["dcb enable"] = "no dcb enable"
        if "service-class dot1p-mapping" in config.lines:
            return
        if model.startswith(("S4810", "S4820", "MXL")):
            config.queues = list(FOUR_QUEUES)
        elif model.startswith(("S5048", "S6100", "Z9100")):
            config.queues = list(_EIGHT_QUEUES)
