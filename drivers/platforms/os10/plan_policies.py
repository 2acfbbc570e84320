"""Designs one port's maps and policies. Each wanted priority gets the qos-group and queue of its own number."""

from collections import defaultdict

from drivers.dell.buffers import with_headroom
from drivers.dell.model import OWN, Body, Lines
from drivers.dell.names import order_of
from drivers.dell.planning import Attachments, Planner, own_lines
from drivers.drafting import Refusal
from drivers.platforms.os10.parser import DEFINED_BY, DOT1P, DSCP, NETWORK_QOS, QUEUE_MAP, QUEUING
from drivers.platforms.os10.qos import Entry, attached, ecn_in, entries_in, numbers_in, table_in
from drivers.platforms.os10.settings import Os10Resolver
from lossless.compare import differing
from lossless.shares import target_shares
from lossless.state import Ecn, Settings
from lossless.steps import Evidence
from lossless.wanted import Wanted
from lossless.wording import ranges

_WORDS = {DOT1P: ("qos-group", "dot1p"), DSCP: ("qos-group", "dscp"), QUEUE_MAP: ("queue", "qos-group")}


class Designer:
    def __init__(self, planner: Planner, port: str, wanted: Wanted) -> None:
        self._planner = planner
        self._config = planner.config
        self._lines = planner.config.interfaces[port]
        self._port = port
        self._wanted = wanted
        self._attachments: Attachments = {}

    def design(self) -> Attachments:
        wanted = self._wanted
        tables = {slot: self._table(slot) for slot in (DOT1P, DSCP)}
        if wanted.pcp_map:
            tables[DOT1P] = self._map(DOT1P, wanted.pcp_map)
        if wanted.dscp_map:
            notifications = (
                {wanted.cnp_dscp: wanted.cnp_priority} if wanted.cnp_dscp and wanted.cnp_priority else {}
            )
            tables[DSCP] = self._map(DSCP, {**wanted.dscp_map, **notifications})
        if wanted.pfc_priorities:
            self._network_qos(wanted.pfc_priorities)
        else:
            self.design_headroom()
        if wanted.ets_percent or wanted.ecn:
            groups = {0, *(wanted.ets_percent or ()), *(wanted.ecn or ()), wanted.cnp_priority or 0}
            if not attached(self._config, self._lines, QUEUE_MAP):
                # Without a map, each group that gets traffic already has a queue of its own.
                groups.update(*(table.values() for table in tables.values()))
            self._map(QUEUE_MAP, {group: group for group in groups})
            self._queuing()
        return {slot: self._attachments[slot] for slot in DEFINED_BY if slot in self._attachments}

    def design_headroom(self) -> Attachments:
        """Enlarge the buffers that are too small, and leave the rest of the policy as it is."""
        wrong = differing(self._wanted, self._planner.now(self._port), "switch")
        if "headroom_bytes" in wrong and self._wanted.pfc_priorities != ():
            self._pausing_policy({entry.line: entry.lines for entry in self._entries(NETWORK_QOS)})
        return self._attachments

    def _table(self, slot: str) -> dict[int, int]:
        name = attached(self._config, self._lines, slot)
        table = Os10Resolver(self._config).table(self._lines, slot) if name else {}
        if table is None and f"{DEFINED_BY[slot]} {name}" in self._config.objects:
            raise Refusal(
                f"The map {name} could not be read, so it cannot be copied. Check it on the switch."
            )
        return table or {}

    def _map(self, slot: str, entries: dict[int, int]) -> dict[int, int]:
        table, (target, source) = {**self._table(slot), **entries}, _WORDS[slot]
        sources = defaultdict(list)
        for each in table if slot == DSCP else range(8):
            sources[table.get(each, 0)].append(each)
        body = own_lines(
            *(f"{target} {number} {source} {ranges(listed)}" for number, listed in sources.items())
        )
        name = self._planner.define(
            DEFINED_BY[slot],
            body,
            meaning=table_in,
            prefer=attached(self._config, self._lines, slot),
            evidence=Evidence.UNCONFIRMED if slot == DSCP else Evidence.DOCUMENTATION,
        )
        self._use(slot, name)
        return table

    def _use(self, slot: str, name: str) -> None:
        if name != attached(self._config, self._lines, slot):
            self._attachments[slot] = f"{slot} {name}"

    def _entries(self, slot: str) -> list[Entry]:
        header = f"{DEFINED_BY[slot]} {attached(self._config, self._lines, slot)}"
        entries = entries_in(self._config, slot.split()[-1], self._planner.body_of(header))
        if any(not entry.matched for entry in entries):
            raise Refusal(f"`{header}` has a class that matches nothing readable. Check it on the switch.")
        return entries

    def _class(self, kind: str, number: int) -> str:
        key = "match queue" if kind == "queuing" else "match qos-group"
        return "class " + self._planner.define(f"class-map type {kind}", {OWN: {key: f"{key} {number}"}})

    def _policy(self, slot: str, classes: Body, evidence: Evidence = Evidence.DOCUMENTATION) -> None:
        def meaning(body: Body) -> object:
            entries = entries_in(self._config, slot.split()[-1], body)
            return sorted((sorted(entry.matched or ()), sorted(entry.lines.values())) for entry in entries)

        body = {OWN: {}, **{line: lines for line, lines in classes.items() if lines}}
        prefer = attached(self._config, self._lines, slot)
        self._use(
            slot,
            self._planner.define(DEFINED_BY[slot], body, meaning=meaning, prefer=prefer, evidence=evidence),
        )

    def _network_qos(self, priorities: tuple[int, ...]) -> None:
        """A wanted priority keeps the buffer sizes of the class that paused it before."""
        entries = self._entries(NETWORK_QOS)
        classes = {
            entry.line: entry.lines
            for entry in entries
            if "pause" not in entry.lines and set(priorities).isdisjoint(entry.matched or ())
        }
        for priority in priorities:
            before = (
                entry.lines for entry in entries if priority in (numbers_in(entry.lines, "pfc-cos") or ())
            )
            lines = {"pause": "pause", **next(before, {}), "pfc-cos": f"pfc-cos {priority}"}
            classes[self._class("network-qos", priority)] = lines
        self._pausing_policy(classes)

    def _pausing_policy(self, classes: Body) -> None:
        """A bare `pause` stays so: its thresholds vary by model, and the switch does not list them."""
        headroom, evidence = self._wanted.headroom_bytes, Evidence.DOCUMENTATION
        for entry, lines in classes.items():
            raised = with_headroom(lines.get("pause", ""), headroom) if headroom else None
            if raised and raised != lines["pause"]:
                classes[entry], evidence = {**lines, "pause": raised}, Evidence.UNCONFIRMED
        self._policy(NETWORK_QOS, classes, evidence)

    def _queuing(self) -> None:
        wanted = self._wanted
        queues: dict[int, Lines] = defaultdict(dict)
        queues |= {
            queue: dict(entry.lines) for entry in self._entries(QUEUING) for queue in entry.matched or ()
        }
        if wanted.cnp_priority:
            queues[wanted.cnp_priority].pop("bandwidth", None)
            queues[wanted.cnp_priority].setdefault("priority", "priority")
        if wanted.ets_percent:
            now = {
                queue: order_of(own.pop("bandwidth"))[0]
                for queue, own in queues.items()
                if "bandwidth" in own
            }
            for queue, percent in target_shares(wanted.ets_percent, Settings(ets_percent=now)).items():
                queues[queue].pop("priority", None)
                queues[queue]["bandwidth"] = f"bandwidth percent {percent}"
        for queue, ecn in (wanted.ecn or {}).items():
            queues[queue]["random-detect"] = f"random-detect {self._profile(ecn, queues[queue])}"
        classes = {self._class("queuing", queue): lines for queue, lines in sorted(queues.items()) if lines}
        self._policy(
            QUEUING, classes, Evidence.UNCONFIRMED if wanted.cnp_priority else Evidence.DOCUMENTATION
        )

    def _profile(self, ecn: Ecn, lines: Lines) -> str:
        key = "random-detect color green"
        curve = (
            f"{key} minimum-threshold {(ecn.min_bytes or 0) // 1024} maximum-threshold "
            f"{(ecn.max_bytes or 0) // 1024} drop-probability {ecn.probability_percent or 100}"
        )
        body = {OWN: {key: curve, "random-detect ecn": "random-detect ecn"}}
        prefer = lines.get("random-detect", "").partition(" ")[2]
        return self._planner.define("wred", body, meaning=ecn_in, prefer=prefer)
