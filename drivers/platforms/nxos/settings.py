"""Resolves the model into each port's vendor-neutral settings.

NX-OS queues by qos-group, and a priority is what the wire calls one: the CoS that pauses it, or
else the CoS that is classified into it, or else its own number.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from drivers.platforms.nxos import qos
from drivers.platforms.nxos.model import JUMBO_MTU, Config, Lines, last_number, last_word
from drivers.platforms.nxos.parser import UNREADABLE, vlan_numbers
from lossless.state import Pause, Settings, Trust

_PAUSE: dict[tuple[bool, bool], Pause] = {
    (False, False): "off",
    (True, False): "receive",
    (False, True): "send",
    (True, True): "both",
}
_TRUST: dict[frozenset[str], Trust] = {
    frozenset(): "none",
    frozenset({"cos"}): "pcp",
    frozenset({"dscp"}): "dscp",
    frozenset({"cos", "dscp"}): "both",
}
_NOT_SETTINGS = ("description", "address", "channel-group", "speed", "fec", "shutdown")
_POLICY_PARTS = {"family", "system_qos", "class_maps", "policies"}


def pfc_mode(lines: Lines) -> str:
    return lines["pfc"].split()[2] if "pfc" in lines else "auto"


def pauses(lines: Lines, direction: str) -> bool:
    return last_word(lines, f"pause {direction}", "off") != "off"


def has_watchdog(lines: Lines) -> bool:
    return "watchdog" in lines and lines["watchdog"].split()[2] == "on"


def is_trunk(lines: Lines) -> bool:
    return last_word(lines, "mode") == "trunk"


def allowed_vlans(lines: Lines) -> frozenset[int]:
    return vlan_numbers(last_word(lines, "allowed", "all"))


def jumbo_mtu(config: Config) -> int:
    return last_number(config.lines, "jumbomtu", JUMBO_MTU)


class Resolver:
    """Valid until the model changes. Ports with the same lines share the work and the result."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._policies = _policies_in(config.model_dump_json(include=_POLICY_PARTS))
        self._network = self._policies.network
        self._active_vlans = config.vlans - config.stopped_vlans
        self._by_lines: dict[object, Settings] = {}

    def settings(self, port: str) -> Settings:
        config = self._config
        lines = config.lines_of(port)
        routed = config.is_routed(lines)
        negotiated = None if config.negotiated is None else port in config.negotiated
        key = (routed, negotiated, *(item for item in lines.items() if not item[0].startswith(_NOT_SETTINGS)))
        if key not in self._by_lines:
            self._by_lines[key] = self._resolve(lines, routed=routed, negotiated=negotiated)
        return self._by_lines[key]

    def _resolve(self, lines: Lines, *, routed: bool, negotiated: bool | None) -> Settings:
        config = self._config
        unread = lines.get(UNREADABLE, "").split()
        if "other" in unread:
            return Settings()
        shared, paused = self._policies.give(
            config.attached("qos input", lines), config.attached("queuing output", lines)
        )
        mode = pfc_mode(lines)
        pause = _PAUSE[pauses(lines, "receive"), pauses(lines, "send")]
        # Where both are configured, the switch runs link-level pause and not PFC.
        possible = pause == "off" and "pfc override" not in config.lines
        running = possible and (negotiated if mode == "auto" else mode == "on")
        tagged, untagged = (
            (None, None) if "switchport" in unread else ((), 0) if routed else self._vlans(lines)
        )
        return Settings(
            **shared,
            mtu=None if "mtu" in unread else self._mtu(lines, routed=routed),
            tagged_vlans=tagged,
            untagged_vlan=untagged,
            pfc_priorities=()
            if running is False
            else None
            if paused is None or not running
            else tuple(paused),
            pause=pause,
            watchdog=has_watchdog(config.lines) and has_watchdog(lines),
            headroom_bytes=self._headroom(lines),
            willing=False,
            sends_dcbx="lldp" in config.lines and (mode == "auto" or last_word(lines, "pfc") == "send-tlv"),
        )

    def _mtu(self, lines: Lines, *, routed: bool) -> int | None:
        if self._config.family == "self_named" and not routed:
            return self._network.mtu(0) if self._network else None
        # The switch runs a peer link at its largest size, and prints no line for it.
        default = JUMBO_MTU if last_word(lines, "vpc") == "peer-link" else qos.DEFAULT_MTU
        return last_number(lines, "mtu", default)

    def _vlans(self, lines: Lines) -> tuple[tuple[int, ...], int]:
        if not is_trunk(lines):
            access = last_number(lines, "access", 1)
            return (), access if access in self._active_vlans else 0
        carried = allowed_vlans(lines) & self._active_vlans
        native = 0 if "tag native" in self._config.lines else last_number(lines, "native", 1)
        return tuple(carried - {native}), native if native in carried else 0

    def _headroom(self, lines: Lines) -> int | None:
        """None where the switch sizes it by itself."""
        name = self._config.attached("queuing input", lines)
        buffers = qos.pause_buffers(self._config, name, self._network) if self._network else []
        return min((each.headroom for each in buffers), default=None)


@lru_cache(maxsize=32)
def _policies_in(document: str) -> "_Policies":
    """Few steps of a plan alter a policy, and the switches of a fabric mostly have the same ones."""
    return _Policies(Config.model_validate_json(document))


class _Policies:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.network = qos.network_qos(config, config.attached("network-qos"))
        self.give = cache(self._give)

    def _give(
        self, qos_policy: str | None, queuing_policy: str | None
    ) -> tuple[dict[str, Any], dict[int, int] | None]:
        """The settings that follow from a port's two policies, and each paused priority's group."""
        config, network = self._config, self.network
        marks = qos.classification(config, qos_policy)
        queues = qos.queuing(config, queuing_policy)
        paused = network.paused(marks) if network else None
        groups = priority_groups(config, marks, paused or {}, queues)
        found: dict[str, Any] = {}
        if network:
            found["lossless_mtu"] = min(map(network.mtu, network.no_drop), default="unsupported")
        if marks and (marks.takers or not marks.opaque):
            found |= _markings(marks, groups, paused or {})
        if queues:
            found["queue_map"] = groups
            found["strict_priorities"] = tuple(each for each in groups if groups[each] in queues.strict)
            found["ets_percent"] = {
                each: queues.shares.get(group, 0)
                for each, group in groups.items()
                if group not in queues.strict
            }
        if network and (queues or not queuing_policy):
            marking = {
                priority: qos.ecn_in(queues.entries.get(group) if queues else None)
                or qos.ecn_in(network.entries.get(group))
                for priority, group in groups.items()
            }
            found["ecn"] = {priority: ecn for priority, ecn in marking.items() if ecn}
        return found, paused


def priority_groups(
    config: Config, marks: qos.Classification | None, paused: Mapping[int, int], queues: qos.Queuing | None
) -> dict[int, int]:
    """Each of the eight priorities to its qos-group."""
    claimed = {**(marks.cos_groups() if marks else {}), **paused}
    fed = {marks.default_group, *map(marks.group, marks.takers)} if marks else set()
    if config.family == "self_named":
        existing = fed | set(queues.entries if queues else ())
    else:
        existing = set(range(qos.top_group(config.family) + 1))
    taken = set((paused if config.family == "8q" else claimed).values())
    groups = {each: claimed.get(each, each if each in existing - taken else 0) for each in range(8)}
    # A group that gets traffic must have some priority's name, or its traffic would look unclassified.
    spare = [each for each in range(1, 8) if not groups[each] and each not in claimed]
    for group in sorted(fed - set(groups.values()) - {0}, reverse=True)[: len(spare)]:
        groups[spare.pop()] = group
    return groups


def priority_of(group: int, groups: Mapping[int, int], paused: Mapping[int, int]) -> int:
    candidates = (*paused, group, *groups)
    return next((each for each in candidates if groups[each] == group), 0) if group else 0


def _markings(
    marks: qos.Classification, groups: Mapping[int, int], paused: Mapping[int, int]
) -> dict[str, Any]:
    by_cos = {cos: marks.group(("cos", cos)) for cos in range(8)}
    by_dscp = {dscp: marks.group(("dscp", dscp)) for dscp in range(64)}
    return {
        "trust": _TRUST[frozenset(kind for kind, _ in marks.takers)],
        "pcp_map": {
            cos: cos if groups[cos] == group else priority_of(group, groups, paused)
            for cos, group in by_cos.items()
            if group
        },
        "dscp_map": {dscp: priority_of(group, groups, paused) for dscp, group in by_dscp.items() if group},
    }
