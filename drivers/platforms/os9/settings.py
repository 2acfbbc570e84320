"""What OS9's lines mean for a port."""

from drivers.config_text import expand_numbers
from drivers.dell.model import OWN, UNREADABLE, Lines, number, value
from drivers.dell.names import order_of
from drivers.dell.settings import Resolver, pause_of, trust_of
from drivers.platforms.os9.dcb_map import groups_in, settings_of
from drivers.platforms.os9.parser import BUFFER_POLICY, DOT1P, INPUT_POLICY, WATCHDOG
from lossless.state import Ecn, Pause, Settings
from lossless.values import UNSUPPORTED, Reading, known

HEADER_BYTES = 18
# The one size that leaves more than the header spare.
_USUAL_DEFAULT_MTU = 1554
_FIRST_WITH_WATCHDOG = [9, 10]


def pause_in(lines: Lines) -> Pause:
    words = (value(lines, "flowcontrol") or "rx off tx off").split()
    return pause_of(receive=words[1] == "on", send=words[3] == "on")


def priorities_by_dscp(queues: list[int]) -> dict[int, int]:
    """`trust diffserv` has a fixed table, which divides the 64 values evenly among the queues."""
    if max(queues) > 3:
        return {dscp: dscp // 8 for dscp in range(8, 64)}
    return {dscp: queues.index(dscp // 16) for dscp in range(16, 64) if dscp // 16 in queues}


class Os9Resolver(Resolver):
    def link_mtu(self, port: str) -> int | None:
        return number(self.config.interfaces[port], "mtu") or number(self.config.defaults, "mtu")

    def mtu(self, port: str) -> int | None:
        """A LAG and each of its members have an MTU of their own, and the smaller counts."""
        sizes = [self.link_mtu(name) or 0 for name in (port, self.bridged(port), *self.members.get(port, ()))]
        return (
            (1500 if min(sizes) == _USUAL_DEFAULT_MTU else min(sizes) - HEADER_BYTES) if all(sizes) else None
        )

    def untagged_vlan(self, port: str) -> int:
        lines = self.config.interfaces[port]
        if port in self.config.untagged:
            return self.config.untagged[port]
        takes_untagged = "portmode hybrid" in lines or not self.config.tagged.get(port)
        return 1 if "switchport" in lines and takes_untagged else 0

    def dcb_enabled(self) -> bool | None:
        line = self.config.lines.get("dcb enable") or self.config.defaults.get("dcb enable")
        return None if line is None else not line.startswith("no ")

    def dcb_as_configured(self, lines: Lines) -> Settings:
        """PFC and ETS as they would be with DCB on."""
        if "dcb-map" in lines:
            groups = groups_in(self.config.objects.get(lines["dcb-map"]))
            return settings_of(groups) if groups else Settings()
        # The `dcb-input` and `dcb-output` policies of early releases are not followed.
        if "dcb-policy" in lines:
            return Settings()
        try:
            priorities = expand_numbers(value(lines, "pfc priority") or "", 7)
        except ValueError:
            return Settings()
        return self._without_map().replace(pfc_priorities=tuple(sorted(priorities)))

    def qos(self, lines: Lines) -> Settings:
        enabled, pause = self.dcb_enabled(), pause_in(lines)
        willing = value(lines, "dcbx port-role") in ("auto-upstream", "auto-downstream")
        configured = not lines.keys().isdisjoint(("dcb-map", "pfc priority", "dcb-policy"))
        if enabled is False or not (configured or willing):
            dcb = self._without_map()
        else:
            dcb = Settings() if willing or enabled is None else self.dcb_as_configured(lines)
        if pause != "off":
            dcb = dcb.replace(pfc_priorities=())
        early = order_of(self.config.version or "")[:2] < _FIRST_WITH_WATCHDOG and self.config.version
        return dcb.replace(
            **self._markings(lines),
            pause=pause,
            lossless_mtu=UNSUPPORTED,
            ecn=self._ecn(lines),
            watchdog=UNSUPPORTED if early else WATCHDOG in lines,
            headroom_bytes=self._headroom(lines, known(dcb.pfc_priorities) or ()),
            willing=willing,
            sends_dcbx=enabled and (configured or willing),
        )

    def _without_map(self) -> Settings:
        queues = self.config.queues
        queue_map = dict(enumerate(queues)) if queues else None
        return Settings(pfc_priorities=(), queue_map=queue_map, ets_percent={}, strict_priorities=())

    def _object(self, kind: str, name: str | None) -> Lines | None:
        body = self.config.objects.get(f"{kind} {name}")
        return body[OWN] if body and UNREADABLE not in body[OWN] else None

    def _markings(self, lines: Lines) -> dict[str, object]:
        """Nothing is known of a port whose policy is missing or classifies by class-map."""
        policy = self._object("policy-map-input", value(lines, INPUT_POLICY)) if INPUT_POLICY in lines else {}
        if policy is None or "service-queue" in policy:
            return {}
        pcp = DOT1P in lines or DOT1P in self.config.lines or "trust dot1p" in policy
        dscp, queues = "trust diffserv" in policy, self.config.queues
        return {
            "trust": trust_of(pcp=pcp, dscp=dscp),
            "pcp_map": {priority: priority for priority in range(1, 8) if pcp},
            "dscp_map": (queues and priorities_by_dscp(queues)) if dscp else {},
        }

    def _ecn(self, lines: Lines) -> Reading[dict[int, Ecn]]:
        name = value(lines, "service-policy output")
        policy = self._object("policy-map-output", name) if name else {}
        if policy is None or "service-class wred ecn" in self.config.lines:
            return None
        marking = {}
        for queue in range(8):
            used = value(policy, f"service-queue {queue} qos-policy")
            own = self._object("qos-policy-output", used) if used else {}
            if own is None:
                return None
            if "wred ecn" in own and "wred green" in own:
                profile = self._object("wred-profile", value(own, "wred green")) or {}
                low, high, percent, *_ = *order_of(profile.get("threshold", "")), None, None, None
                marking[queue] = Ecn(
                    min_bytes=low and low * 1024, max_bytes=high and high * 1024, probability_percent=percent
                )
        if marking and not self.config.queues:
            return None
        return {
            each: marking[queue] for each, queue in enumerate(self.config.queues or ()) if queue in marking
        }

    def _headroom(self, lines: Lines, priorities: tuple[int, ...]) -> int | None:
        """What is left of a priority's buffer when it pauses. None where the switch sizes it by itself."""
        profile = self._object("dcb-buffer-threshold", value(lines, BUFFER_POLICY)) or {}
        sizes = (order_of(value(profile, f"priority {priority}") or "") for priority in priorities)
        return min((max(each[0] - each[1], 0) * 1024 for each in sizes if each), default=None)
