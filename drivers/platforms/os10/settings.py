"""What OS10's lines mean for a port.

OS10 queues by qos-group. A priority's group is the one that pauses it, or else the one that it is classified into.
"""

from typing import Any

from drivers.dell.model import Lines, number, value
from drivers.dell.names import order_of
from drivers.dell.settings import Resolver, pause_of, trust_of
from drivers.platforms.os10.parser import ACCESS, DOT1P, DSCP, MODE, NETWORK_QOS, PFC, QUEUE_MAP, QUEUING
from drivers.platforms.os10.qos import Entry, attached, body_in, ecn_in, entries_in, numbers_in, table_in
from lossless.state import Ecn, Settings
from lossless.values import UNSUPPORTED

HEADER_BYTES = 32
LARGEST_MTU = 9216

Table = dict[int, int]


def is_on(lines: Lines, key: str) -> bool:
    return lines.get(key, "").endswith(" on")


class Os10Resolver(Resolver):
    def mtu(self, port: str) -> int | None:
        """A LAG's MTU overrides its members'. The VLT interconnect needs no line to run the largest."""
        interfaces, default = self.config.interfaces, number(self.config.defaults, "mtu")
        sizes = [
            number(interfaces[self.bridged(port)], "mtu")
            or number(interfaces[name], "mtu")
            or (LARGEST_MTU if self.is_peer_link(port) else default or 0)
            for name in self.members.get(port, [port])
        ]
        return min(sizes) - HEADER_BYTES if all(sizes) else None

    def is_routed(self, port: str) -> bool:
        unswitched = "routed" in self.config.interfaces[self.bridged(port)]
        return super().is_routed(port) or (unswitched and not self.is_peer_link(port))

    def untagged_vlan(self, port: str) -> int:
        lines = {**self.config.defaults, **self.config.interfaces[port]}
        return number(lines, ACCESS) or int(value(lines, MODE) != "trunk")

    def table(self, lines: Lines, slot: str) -> Table | None:
        """None where the map is missing, or is the built-in one, which is not printed."""
        name = attached(self.config, lines, slot)
        if name:
            return table_in(body_in(self.config, slot, name))
        return {group: group for group in range(1, 8) if slot == QUEUE_MAP}

    def qos(self, lines: Lines) -> Settings:
        pfc_on, pausing = is_on(lines, PFC), self._pausing(lines)
        pause = pause_of(
            receive=is_on(lines, "flowcontrol receive"), send=is_on(lines, "flowcontrol transmit")
        )
        paused = None if pausing is None else _paused_groups(pausing)
        by_pcp, by_dscp = self.table(lines, DOT1P), self.table(lines, DSCP)
        pcp, dscp = (bool(attached(self.config, lines, slot)) for slot in (DOT1P, DSCP))
        groups = {each: by_pcp.get(each, 0) if pcp and by_pcp is not None else each for each in range(8)}
        groups |= {group: group for group in (by_dscp or {}).values()}
        groups |= {priority: group for priority, group in (paused or {}).items() if group is not None}

        def priority_of(group: int, *first: int) -> int:
            return next(
                (each for each in (*first, *(paused or ()), group, *groups) if groups[each] == group), 0
            )

        # A `qos` policy classifies ahead of the trust maps, by rules that are not followed.
        classified = attached(self.config, lines, "service-policy input type qos")
        markings: dict[str, Any] = {
            "trust": trust_of(pcp=pcp, dscp=dscp),
            "pcp_map": by_pcp and {cos: priority_of(group, cos) for cos, group in by_pcp.items()},
            "dscp_map": by_dscp and {code: priority_of(group) for code, group in by_dscp.items()},
        }
        sizes = [order_of(entry.lines["pause"]) for entry in pausing or ()]
        rooms = [max(each[0] - each[1], 0) * 1024 for each in sizes if each[1:]]
        return Settings(
            **({} if classified else markings),
            **self._scheduling(lines, groups),
            pfc_priorities=() if not pfc_on or pause != "off" else None if paused is None else tuple(paused),
            # Releases differ in whether a port receives pause frames by default, but it cannot beside PFC.
            pause=pause if pfc_on or "flowcontrol receive" in lines else None,
            lossless_mtu=UNSUPPORTED,
            watchdog=UNSUPPORTED,
            # One class that the switch sizes by itself leaves the least headroom unknown.
            headroom_bytes=min(rooms) if rooms and len(rooms) == len(sizes) else None,
            willing=False,
            sends_dcbx="dcbx enable" in self.config.lines and (pfc_on or is_on(lines, "ets")),
        )

    def _entries(self, lines: Lines, slot: str) -> list[Entry] | None:
        name = attached(self.config, lines, slot)
        body = body_in(self.config, slot, name) if name else {}
        return None if body is None else entries_in(self.config, slot.split()[-1], body)

    def _pausing(self, lines: Lines) -> list[Entry] | None:
        entries = self._entries(lines, NETWORK_QOS)
        return entries and [entry for entry in entries if "pause" in entry.lines]

    def _scheduling(self, lines: Lines, groups: Table) -> dict[str, Any]:
        queues, entries = self.table(lines, QUEUE_MAP), self._entries(lines, QUEUING)
        if queues is None:
            return {}
        queue_map = {priority: queues.get(group, 0) for priority, group in groups.items()}
        if entries is None or any(entry.matched is None for entry in entries):
            return {"queue_map": queue_map}
        by_queue = {queue: entry.lines for entry in entries for queue in entry.matched or ()}
        classes = {priority: by_queue[queue] for priority, queue in queue_map.items() if queue in by_queue}
        return {
            "queue_map": queue_map,
            "strict_priorities": tuple(priority for priority, own in classes.items() if "priority" in own),
            "ets_percent": {
                priority: order_of(own["bandwidth"])[0]
                for priority, own in classes.items()
                if "bandwidth" in own and "priority" not in own
            },
            "ecn": self._ecn(lines, classes),
        }

    def _ecn(self, lines: Lines, classes: dict[int, Lines]) -> dict[int, Ecn] | None:
        """In a class, `random-detect ecn` names a profile called "ecn"."""
        marking = {}
        for priority, own in classes.items():
            if name := value(own, "random-detect"):
                profile = self.config.objects.get(f"wred {name}")
                if profile is None:
                    return None
                if ecn := ecn_in(profile):
                    marking[priority] = ecn
        # A profile on the port or the system is not followed.
        return None if not marking and attached(self.config, lines, "random-detect") else marking


def _paused_groups(entries: list[Entry]) -> dict[int, int | None]:
    """Each paused priority to its qos-group, where its class pairs them one to one."""
    paused: dict[int, int | None] = {}
    for entry in entries:
        priorities, groups = sorted(numbers_in(entry.lines, "pfc-cos") or ()), sorted(entry.matched or ())
        paused |= (
            dict(zip(priorities, groups, strict=True))
            if len(groups) == len(priorities)
            else dict.fromkeys(priorities)
        )
    return paused
