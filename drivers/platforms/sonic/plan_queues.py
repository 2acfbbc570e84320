"""Plans marking, queues, shares and ECN."""

from drivers.platforms.sonic.port_planner import OWN, PortPlanner
from drivers.platforms.sonic.tables import MAPS, by_index, follow, referent
from drivers.shell_switch import classes
from drivers.shell_switch.switch import at
from lossless.compare import same_value
from lossless.state import Ecn
from lossless.steps import Impact
from lossless.values import known

_COLOURS = ("green", "yellow", "red")


class QueuePlanner(PortPlanner):
    def plan_queue_map(self) -> None:
        if moves := classes.separated(self.wanted, self.switch.settings(self.port)):
            self.remap("tc_to_queue_map", moves)

    def plan_marking(self) -> None:
        wanted, port = self.wanted, self.port
        if not self.draft.wrong(port, wanted) & {"trust", "dscp_map", "pcp_map"}:
            return
        if wanted.trust == "dscp":
            entries = classes.wanted_dscp(wanted, self.switch.settings(port))
            self._map("dscp_to_tc_map", entries, dict.fromkeys(range(64), 0))
        else:
            self._map("dot1p_to_tc_map", wanted.pcp_map or {}, {each: each for each in range(8)})
            # Storage is IP, so a DSCP map would decide instead.
            self.put(self.bindings, {"dscp_to_tc_map": None}, Impact.BRIEF_LOSS)

    def _map(self, field: str, entries: dict[int, int], default: dict[int, int]) -> None:
        """A bound map is edited in place. A port without one starts from the switch's, or from `default`."""
        table, bound = MAPS[field], self.switch.bound(self.port).get(field)
        name = referent(bound or self.switch.bound("global").get(field) or f"{OWN}MARKING")
        rows = entries if at(self.tree, table, name) else default | entries
        self.put(
            (table, name),
            {str(key): str(value) for key, value in rows.items()},
            shared=f"Edit {table} {name}",
        )
        if not bound:
            self.put(self.bindings, {field: name}, Impact.BRIEF_LOSS)

    def plan_shares(self) -> None:
        """Weights are relative, so they are made to total 100. The stock schedulers each serve several queues."""
        now, queues = self.switch.settings(self.port), self.switch.queues(self.port)
        cnp = classes.cnp_priority(self.wanted, now)
        strict = [] if cnp is None or cnp in (known(now.strict_priorities) or ()) else [queues[cnp]]
        weights = self.switch.weights(self.port)
        rows = by_index(self.tree, "QUEUE", self.port).items()
        ours = {queue for queue, row in rows if row.get("scheduler", "").startswith(OWN)}
        unfinished = ours and sum(weights.values()) != 100
        if not (strict or unfinished or "ets_percent" in self.draft.wrong(self.port, self.wanted)):
            return
        for queue in strict:
            self.put_on_queue(
                "QUEUE", queue, "scheduler", self.define("SCHEDULER", "STRICT", {"type": "STRICT"})
            )
        shares = {queues[each]: percent for each, percent in (self.wanted.ets_percent or {}).items()}
        if not shares:
            return
        # The stock DSCP map sends unmarked traffic to class 1, not 0.
        default = queues[(known(now.dscp_map) or {}).get(0, 0)]
        default = queues[0] if default in (*shares, *strict) else default
        others = {
            queue: weight for queue, weight in weights.items() if queue not in (*shares, *strict, default)
        }
        room = 99 - sum(shares.values())
        # Once one queue has given up its weight the rest follow, even if they would now fit.
        if sum(others.values()) > room or any(others[queue] == 1 for queue in others.keys() & ours):
            others = dict.fromkeys(others, int(len(others) <= room))
        target = {**others, **shares, default: room + 1 - sum(others.values())}
        for queue, weight in target.items():
            if weights.get(queue) != weight:
                row = {"type": "DWRR", "weight": str(weight)}
                name = self.define("SCHEDULER", f"DWRR_{weight}", row) if weight else None
                self.put_on_queue("QUEUE", queue, "scheduler", name)

    def plan_ecn(self) -> None:
        now = known(self.switch.settings(self.port).ecn) or {}
        for priority, ecn in (self.wanted.ecn or {}).items():
            if priority in now and same_value("ecn", {priority: ecn}, {priority: now[priority]}):
                continue
            queue, fields = self.switch.queues(self.port)[priority], _wred(ecn)
            bound = by_index(self.tree, "QUEUE", self.port).get(queue, {}).get("wred_profile")
            profile = follow(self.tree, "WRED_PROFILE", bound)
            # Deleting a field does not reset it in the ASIC, so only a complete profile can be restored.
            in_place = priority in now and profile.keys() >= fields.keys()
            name = referent(bound) if bound and in_place else f"{OWN}ECN_{priority}"
            self.put(("WRED_PROFILE", name), fields, shared=f"Edit WRED_PROFILE {name}")
            self.put_on_queue("QUEUE", queue, "wred_profile", name)


def _wred(ecn: Ecn) -> dict[str, str]:
    fields = {"ecn": "ecn_all"}
    for colour in _COLOURS:
        fields |= {
            f"wred_{colour}_enable": "true",
            f"{colour}_min_threshold": str(ecn.min_bytes),
            f"{colour}_max_threshold": str(ecn.max_bytes),
            f"{colour}_drop_probability": str(ecn.probability_percent or 100),
        }
    return fields
