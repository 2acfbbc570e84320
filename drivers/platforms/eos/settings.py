"""Resolves a port's lines, its profile, its LAG and the switch's maps into its settings."""

from typing import Any

from drivers.platforms.eos.model import LARGEST_MTU, UNREADABLE, Config, Lines, argument
from drivers.platforms.eos.parser import allowed_vlans
from drivers.platforms.eos.syntax import ECN_VALUES
from lossless.state import Ecn, Pause, Settings, Trust
from lossless.values import UNSUPPORTED

# Header, VLAN tag and checksum, which `l2 mtu` is taken to count.
_FRAME_OVERHEAD = 22
_UNIT_BYTES = {"bytes": 1, "kbytes": 1024, "mbytes": 1024 * 1024}
_TRUST: dict[str, Trust] = {"cos": "pcp", "dscp": "dscp", "trust": "none"}
_PAUSE: dict[tuple[str, str], Pause] = {
    ("off", "off"): "off",
    ("on", "off"): "send",
    ("off", "on"): "receive",
    ("on", "on"): "both",
}
_IRRELEVANT = ("description", "address", "mlag", "speed")


def last_round_robin(lines: Lines) -> int:
    """Queues up to the highest with `no priority` take turns, whatever they say themselves. -1 for none."""
    return max((queue for queue in range(8) if f"{queue} round robin" in lines), default=-1)


def set_shares(lines: Lines) -> dict[int, int]:
    """By queue, as configured. A strict queue's share does nothing."""
    queues = range(last_round_robin(lines) + 1)
    return {queue: int(argument(lines, f"{queue} share")) for queue in queues if f"{queue} share" in lines}


def queue_shares(lines: Lines) -> dict[int, int]:
    """Shares that total more than 100 are scaled down."""
    shares = set_shares(lines)
    total = max(100, sum(shares.values()))
    return {queue: percent * 100 // total for queue, percent in shares.items()}


def queue_ecn(lines: Lines, queue: int) -> Ecn | None:
    """Thresholds in segments or in time have no size in bytes that holds for every chip."""
    found = ECN_VALUES.search(lines.get(f"{queue} ecn", ""))
    if not found:
        return None
    low, high = (
        int(found[at]) * _UNIT_BYTES[found[at + 1]] if found[at + 1] in _UNIT_BYTES else None for at in (1, 3)
    )
    return Ecn(min_bytes=low, max_bytes=high, probability_percent=int(found[5] or 100))


def no_drop(lines: Lines) -> tuple[int, ...]:
    return tuple(each for each in range(8) if argument(lines, f"pfc {each}") == "no-drop")


def reclassifies(config: Config, lines: Lines) -> bool:
    """Whether a policy-map may overrule the maps. Its access lists are not followed."""
    return "policy" in lines and config.policies.get(argument(lines, "policy"), True)


def barred_vlans(config: Config, lines: Lines) -> set[int]:
    """A VLAN in a trunk group reaches only the trunks in that group."""
    groups = config.trunk_groups
    joined = (groups.get(key.removeprefix("group "), ()) for key in lines if key.startswith("group "))
    return set().union(*groups.values()).difference(*joined)


class Resolver:
    """Remembers what it has worked out, so make a new one after the configuration changes."""

    def __init__(self, config: Config, members: dict[str, list[str]]) -> None:
        self._config = config
        self._members = members
        self._active = config.vlans - config.suspended_vlans
        self._queues = {priority: config.queue_of(priority) for priority in range(8)}
        landing = {each: config.priority_of(each) for each in range(8)}
        by_dscp = {dscp: landing[config.target("dscp", dscp)] for dscp in range(64)}
        self._dscp_map = {dscp: priority for dscp, priority in by_dscp.items() if priority}
        self._seen: dict[object, Settings] = {}

    def settings(self, port: str) -> Settings:
        """A LAG has what its members agree on."""
        if port not in self._members:
            return self._of_one(port)
        first, *others = map(self._of_one, self._members[port])
        return first.replace(
            **{name: None for name, value in first for each in others if getattr(each, name) != value}
        )

    def _of_one(self, port: str) -> Settings:
        config = self._config
        logical, own = config.resolved(config.lag_of(port) or port), config.resolved(port)
        key = config.is_routed(logical), _bearing(logical), _bearing(own)
        if key not in self._seen:
            self._seen[key] = self._resolve(logical, own)
        return self._seen[key]

    def _resolve(self, logical: Lines, own: Lines) -> Settings:
        config = self._config
        if own.get(UNREADABLE) == "line" or logical.get(UNREADABLE) == "line":
            return Settings()
        values = self._vlans(logical) | {"mtu": self._mtu(logical), "sends_dcbx": "dcbx" in own}
        values |= dict.fromkeys(("lossless_mtu", "headroom_bytes", "willing"), UNSUPPORTED)
        if UNREADABLE not in own | config.lines:
            values |= self._marking(logical, own) | self._flow_control(own) | self._scheduling(own)
        return Settings(**values)

    def _mtu(self, lines: Lines) -> int:
        """`mtu` governs routed ports only."""
        if self._config.is_routed(lines):
            return int(argument(lines, "mtu", argument(self._config.lines, "default mtu", "1500")))
        return int(argument(lines, "l2 mtu")) - _FRAME_OVERHEAD if "l2 mtu" in lines else LARGEST_MTU

    def _vlans(self, lines: Lines) -> dict[str, Any]:
        mode = argument(lines, "mode", "access")
        if self._config.is_routed(lines):
            return {"tagged_vlans": (), "untagged_vlan": 0}
        if mode == "access":
            vlan = int(argument(lines, "access", "1"))
            return {"tagged_vlans": (), "untagged_vlan": vlan if vlan in self._active else 0}
        if mode != "trunk":
            return {}
        carried = (allowed_vlans(lines) & self._active) - barred_vlans(self._config, lines)
        native = argument(lines, "native", "1")
        untagged = int(native) if native != "tag" and int(native) in carried else 0
        return {"tagged_vlans": tuple(carried - {untagged}), "untagged_vlan": untagged}

    def _marking(self, logical: Lines, own: Lines) -> dict[str, Any]:
        trust = _TRUST[argument(logical, "trust", "dscp" if self._config.is_routed(logical) else "cos")]
        if reclassifies(self._config, own):
            return {"trust": trust}
        return {
            "trust": trust,
            "pcp_map": {priority: priority for priority in range(8)} if trust == "pcp" else {},
            "dscp_map": self._dscp_map if trust == "dscp" else {},
        }

    def _flow_control(self, lines: Lines) -> dict[str, Any]:
        """While PFC is on, link-level pause is ignored."""
        switch = self._config.lines
        on = "pfc" in lines and "pfc off" not in switch
        pause = _PAUSE.get((argument(lines, "send", "off"), argument(lines, "receive", "off")))
        return {
            "pfc_priorities": no_drop(lines) if on else (),
            "pause": "off" if on else pause,
            "watchdog": "watchdog" not in lines and ("timeout" in switch or "watchdog timer" in lines),
        }

    def _scheduling(self, lines: Lines) -> dict[str, Any]:
        queues, shares, last = self._queues, queue_shares(lines), last_round_robin(lines)
        return {
            "queue_map": queues,
            "ets_percent": {priority: shares[queue] for priority, queue in queues.items() if queue in shares},
            "strict_priorities": tuple(priority for priority, queue in queues.items() if queue > last),
            "ecn": {priority: ecn for priority, queue in queues.items() if (ecn := queue_ecn(lines, queue))},
        }


def _bearing(lines: Lines) -> frozenset[tuple[str, str]]:
    return frozenset(each for each in lines.items() if not each[0].startswith(_IRRELEVANT))
