"""Plans marking, traffic classes, their shares and ECN."""

from collections.abc import Mapping

from drivers.drafting import Refusal, merged
from drivers.mellanox.draft import MellanoxDraft
from drivers.mellanox.model import EQUAL_BANDWIDTH
from drivers.mellanox.settings import TRUST, queue_map, weights
from lossless.compare import differing
from lossless.steps import Impact
from lossless.wanted import Wanted

_TRUST_WORDS = {trust: word for word, trust in TRUST.items()}


def _separated(queues: Mapping[int, int], priorities: list[int], classes: int) -> dict[int, int]:
    """The map with these priorities apart from each other and from priority 0, where there is room."""
    placed, claimed = dict(queues), {queues[0]}
    for priority in priorities:
        if placed[priority] in claimed:
            free = set(range(classes)) - claimed - {placed[each] for each in priorities}
            by_fit = sorted(free, key=lambda queue: (queue in placed.values(), queue != priority, queue))
            placed[priority] = by_fit[0] if by_fit else placed[priority]
        claimed.add(placed[priority])
    return placed


def _share_table(wanted: Mapping[int, int], default: int, others: Mapping[int, int]) -> dict[int, int] | None:
    """Weights that total 100, so that each is its share. None if the default class would get nothing.

    Other classes keep theirs while there is room. They give way in a fixed order and the default class
    comes last, so a plan that was interrupted resumes with the same lines.
    """
    table = dict(others)
    for queue in others:
        if sum(table.values()) + sum(wanted.values()) > 99:
            table[queue] = min(1, table[queue])
    table |= wanted
    return table | {default: 100 - sum(table.values())} if sum(table.values()) < 100 else None


def _no_room(draft: MellanoxDraft, port: str, others: int) -> None:
    reason = f"Each of the {others} other classes needs 1%. Give the default class at least {others + 1}%."
    draft.limit(port, "ets_percent", reason)


def _switchx_classes(draft: MellanoxDraft, port: str) -> dict[int, int]:
    return _separated(queue_map(draft.lines(port)), sorted(draft.wanted[port].ets_percent or ()), 4)


def plan_switchx_shares(draft: MellanoxDraft) -> None:
    """SwitchX has one table of four shares for all of its ports."""
    config, tables, defaults = draft.config, {}, {}
    users = {port: wanted for port, wanted in draft.wanted.items() if wanted.ets_percent}
    if not any(
        "ets_percent" in differing(users[port], now, "switch") for port, now in draft.settings(users).items()
    ):
        return
    for port, wanted in users.items():
        classes = _switchx_classes(draft, port)
        tables[port] = {classes[priority]: share for priority, share in (wanted.ets_percent or {}).items()}
        defaults[port] = classes[0]
    shares, default = merged(tables, "the switch's one ETS table"), min(defaults.values())
    if not shares.keys().isdisjoint(defaults.values()):
        raise Refusal("A storage class would share one of the switch's four classes with default traffic.")
    untouched = config.bandwidth == EQUAL_BANDWIDTH
    others = {n: 1 if untouched else config.bandwidth[n] for n in range(4) if n not in (default, *shares)}
    table = _share_table(shares, default, others)
    if table is None:
        for port in users:
            _no_room(draft, port, len(others))
        return
    with draft.step("Set the shares of the four traffic classes", draft.with_members(users)):
        if not config.ets_enabled:
            draft.change("dcb ets enable", "no dcb ets enable")
        if any(config.bandwidth[queue] != share for queue, share in shares.items()):
            syntax = "dcb ets tc bandwidth {} {} {} {}"
            line = syntax.format(*(table[queue] for queue in range(4)))
            draft.change(line, syntax.format(*config.bandwidth), confirmed=False)


def plan_switchx_port(draft: MellanoxDraft, port: str) -> None:
    for priority, queue in _switchx_classes(draft, port).items():
        syntax = f"vlan map-priority {priority} traffic-class {{}}"
        draft.put(port, f"class {priority}", queue, syntax, Impact.BRIEF_LOSS, confirmed=False)


class SpectrumPort:
    def __init__(self, draft: MellanoxDraft, port: str) -> None:
        self._draft = draft
        self._port = port
        self._wanted: Wanted = draft.wanted[port]
        self._shares = self._wanted.ets_percent or {}

    def plan(self) -> None:
        """Traffic is classified last, once its class is ready for it."""
        for priority, queue in _separated(self._queues(), sorted(self._shares), 8).items():
            self._bind(priority, queue)
        cnp = self._plan_cnp_class()
        if self._differs("ets_percent") or self._has_unfinished_shares():
            self._plan_shares()
        if self._differs("ecn"):
            self._plan_ecn()
        for dscp, priority in sorted(((self._wanted.dscp_map or {}) | cnp).items()):
            self._put(
                f"dscp {dscp}", priority, f"qos map dscp {dscp} to switch-priority {{}}", confirmed=False
            )
        for pcp, priority in sorted((self._wanted.pcp_map or {}).items()):
            self._put(
                f"pcp {pcp}", priority, f"qos map pcp {pcp} dei 0 to switch-priority {{}}", confirmed=False
            )
        if self._wanted.trust and self._differs("trust"):
            self._put("trust", _TRUST_WORDS[self._wanted.trust], "qos trust {}")

    def _put(self, key: str, value: object, syntax: str, *, confirmed: bool = True) -> None:
        # Of the overrides beside `roce`, only ECN has been seen on a switch.
        confirmed = confirmed and not self._draft.config.roce
        self._draft.put(self._port, key, value, syntax, Impact.NONE, confirmed=confirmed)

    def _differs(self, setting: str) -> bool:
        return setting in differing(self._wanted, self._draft.settings([self._port])[self._port], "switch")

    def _queues(self) -> dict[int, int]:
        return queue_map(self._draft.lines(self._port))

    def _weights(self) -> dict[int, int]:
        return weights(self._draft.config, self._draft.lines(self._port))

    def _bind(self, priority: int, queue: int) -> None:
        self._put(f"class {priority}", queue, f"traffic-class {{}} bind switch-priority {priority}")

    def _schedule(self, queue: int, mode: str) -> None:
        self._put(f"ets {queue}", mode, f"traffic-class {queue} dcb ets {{}}")

    def _plan_cnp_class(self) -> dict[int, int]:
        """Makes a strict class for congestion notifications, and returns their entry in the DSCP map."""
        dscp, priority, queues = self._wanted.cnp_dscp, self._wanted.cnp_priority, self._queues()
        if dscp is None or priority is None or self._wanted.dscp_map is None or priority in self._shares:
            return {}
        lands_in = queues[int(self._draft.lines(self._port)[f"dscp {dscp}"])]
        if lands_in not in {*self._weights(), *(queues[each] for each in (0, *self._shares))}:
            return {}
        # Whatever shared a strict class could starve storage.
        in_use = {queue for each, queue in queues.items() if each != priority}
        queue = next(each for each in (queues[priority], priority, *range(7, -1, -1)) if each not in in_use)
        self._bind(priority, queue)
        self._schedule(queue, "strict")
        return {dscp: priority}

    def _has_unfinished_shares(self) -> bool:
        """Part way through a change of weights, rounding can make the shares look right already."""
        current = self._weights().values()
        begun = not {1, *self._shares.values()}.isdisjoint(current)
        return bool(self._shares) and begun and sum(current) != 100

    def _plan_shares(self) -> None:
        queues, lines = self._queues(), self._draft.lines(self._port)
        shares = {queues[priority]: share for priority, share in sorted(self._shares.items())}
        # A weight that nobody chose is not worth the default class's share.
        others = {
            queue: 1 if lines[f"ets {queue}"] == self._draft.config.defaults[f"ets {queue}"] else weight
            for queue, weight in self._weights().items()
            if queue not in (queues[0], *shares)
        }
        table = _share_table(shares, queues[0], others)
        if table is None:
            _no_room(self._draft, self._port, len(others))
        for queue, weight in (table or {}).items():
            self._schedule(queue, f"wrr {weight}")

    def _plan_ecn(self) -> None:
        for priority, ecn in sorted((self._wanted.ecn or {}).items()):
            queue = self._queues()[priority]
            stem, old = (
                f"traffic-class {queue} congestion-control",
                self._draft.lines(self._port).get(f"ecn {queue}", "none"),
            )
            if ecn.min_bytes is not None and ecn.max_bytes is not None:
                mode = "both" if old.startswith("both") else "ecn"
                low, high = ecn.min_bytes // 1024, ecn.max_bytes // 1024
                line = f"{mode} minimum-absolute {low} maximum-absolute {high}"
                if line != old:
                    undo = f"no {stem}" if old == "none" else f"{stem} {old}"
                    self._draft.change_port(self._port, f"{stem} {line}", undo)
