"""The lines that Dropless understands: how each is written, what takes it away, and its default."""

import re
from typing import NamedTuple

from drivers.platforms.eos.model import ALLOWED, PFC, WATCHDOG, Lines


class Form(NamedTuple):
    opening: str
    # A pattern for what follows the opening words.
    rest: str = ""
    # A pattern for the rest of a line that only restates the default.
    default: str | None = None
    # Whether `no` is a setting of its own, and not a return to the default.
    no_is_a_value: bool = False


class Forms:
    def __init__(self, forms: dict[str, Form]) -> None:
        self.forms = forms
        self._by_opening = {form.opening: key for key, form in forms.items()}
        longest_first = "|".join(sorted(self._by_opening, key=len, reverse=True))
        self._line = re.compile(f"(?:(no|default) )?({longest_first})(?: (.*))?")

    def store(self, lines: Lines, line: str, prefix: str = "") -> bool:
        """False for a line of another setting. Raises ValueError for a known one in an unknown form."""
        match = self._line.fullmatch(line)
        if not match:
            return False
        verb, opening, rest = match.groups("")
        key = self._by_opening[opening]
        form = self.forms[key]
        # A short opening, such as `switchport`, begins many other commands too.
        if rest and not form.rest:
            return False
        if (
            verb
            and rest
            and not re.fullmatch(f"mode|{form.rest}|{form.default}", rest)
            and " " not in opening
        ):
            return False
        if verb == "no" and form.no_is_a_value:
            lines[prefix + key] = f"no {opening}"
        elif verb or (form.default is not None and re.fullmatch(form.default, rest)):
            lines.pop(prefix + key, None)
        elif re.fullmatch(form.rest, rest):
            lines[prefix + key] = line
        else:
            raise ValueError(f"its `{opening}` line is in an unfamiliar form")
        return True


_SIZE = "[0-9]{2,5}"
_VLAN = "[1-9][0-9]{0,2}|[1-3][0-9]{3}|40[0-8][0-9]|409[0-4]"
_SECONDS = r"[0-9]{1,2}(?:\.[0-9]{1,6})?"
_THRESHOLD = "([0-9]{1,10}) (segments|[km]?bytes|(?:milli|micro)seconds)"
ECN_OPENING = "random-detect ecn minimum-threshold"
ECN_VALUES = re.compile(
    f"{_THRESHOLD} maximum-threshold {_THRESHOLD}"
    "(?: max-mark-probability (100|[0-9]{1,2}))?(?: weight [0-9]{1,2})?"
)

GLOBAL = Forms(
    {
        "hostname": Form("hostname", r"\S+"),
        "pfc off": Form(f"{PFC} all off"),
        "default routed": Form("switchport default mode", "routed", "access"),
        "action": Form(f"{WATCHDOG} action", r"[a-z-]+", "errdisable"),
        **{
            timer: Form(f"{WATCHDOG} default {timer}", _SECONDS, r"0(?:\.0+)?")
            for timer in ("timeout", "recovery-time", "polling-interval")
        },
    }
)
MLAG = Forms({"mlag domain": Form("domain-id", r"\S+"), "peer link": Form("peer-link", r"[\w -]+")})
DEFAULTS = Forms({"default mtu": Form("mtu", _SIZE), "default shutdown": Form("shutdown")})

_QOS = {
    "trust": Form("qos trust", "cos|dscp", no_is_a_value=True),
    "policy": Form("service-policy type qos input", r"\S+"),
    "pfc": Form(PFC, "(?:mode )?on", "mode off"),
    **{f"pfc {n}": Form(f"{PFC} priority {n}", "(?:no-)?drop") for n in range(8)},
    "watchdog": Form(WATCHDOG, default="", no_is_a_value=True),
    "watchdog timer": Form(f"{WATCHDOG} port timer", ".+"),
}
PROFILE = Forms(_QOS)
INTERFACE = Forms(
    {
        **_QOS,
        "description": Form("description", ".*"),
        "shutdown": Form("shutdown", no_is_a_value=True),
        "speed": Form("speed", ".+"),
        "fec": Form("error-correction encoding", ".+"),
        "mtu": Form("mtu", _SIZE),
        "l2 mtu": Form("l2 mtu", _SIZE),
        "switchport": Form("switchport", no_is_a_value=True),
        "mode": Form("switchport mode", "[a-z][a-z0-9 -]*", "access"),
        "access": Form("switchport access vlan", _VLAN, "1"),
        "native": Form("switchport trunk native vlan", f"tag|{_VLAN}", "1"),
        "allowed": Form(ALLOWED, "none|[0-9,-]+", "all|1-4094"),
        "send": Form("flowcontrol send", "on|desired", "off"),
        "receive": Form("flowcontrol receive", "on|desired", "off"),
        "dcbx": Form("dcbx mode", "ieee|cee", "none"),
        "profile": Form("service-profile", r"\S+"),
        "template": Form("profile", r"\S+"),
        "channel-group": Form("channel-group", "[1-9][0-9]{0,3}(?: .*)?"),
        "mlag": Form("mlag", "[0-9]{1,6}"),
        "dot1q": Form("encapsulation dot1q vlan", f"(?:{_VLAN})(?: .*)?"),
        "vrf": Form("vrf", ".+"),
    }
)
QUEUE = Forms(
    {
        "round robin": Form("priority", "strict", "strict", no_is_a_value=True),
        "share": Form("bandwidth percent", "100|[0-9]{1,2}"),
        "ecn": Form(ECN_OPENING, ECN_VALUES.pattern),
        "count": Form("random-detect ecn count"),
        "wred": Form("random-detect drop", ".+"),
    }
)

# Where the plain `no` form would be wrong, or is not the one that a switch prints.
_RESETS = {
    "trust": "default qos trust",
    "watchdog": WATCHDOG,
    "round robin": "priority strict",
    "mode": "switchport mode access",
    "access": "switchport access vlan 1",
    "native": "switchport trunk native vlan 1",
    "allowed": f"{ALLOWED} all",
}


def reset_line(forms: Forms, key: str) -> str:
    return _RESETS.get(key, f"no {forms.forms[key].opening}")
