"""Reads a profile off the ports that follow it, one vote for each setting."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from pydantic import ValidationError

from lossless.adoption.votes import Basis, T, Vote
from lossless.presets import PRESETS
from lossless.profile import EcnDesign, FlowControl, Marking, Profile, TrafficClass, Transport
from lossless.state import Ecn, Settings
from lossless.storage import RDMA_PROTOCOLS
from lossless.values import known

TRANSPORT_LABELS = {"roce_v2": "RoCE v2", "roce_v1": "RoCE v1", "iwarp": "iWARP", "tcp": "TCP"}
_FLOW_LABELS = {"pfc": "PFC", "global_pause": "global pause", "none": "none"}
_USUAL_ECN = EcnDesign(min_kilobytes=150, max_kilobytes=1500)


def _first_of(*order: object) -> Callable[[object], int]:
    return lambda value: -order.index(value)


def transport_of(ends: Sequence[Settings], protocols: Collection[str]) -> Vote[Transport]:
    """`protocols` are those of the hosts' logins. A card may have RDMA on and be used for TCP alone."""
    unused = bool(protocols) and not any(each in protocols for each in RDMA_PROTOCOLS)
    spoken = (known(each.transport) for each in ends)
    ballots: Iterable[Any] = ("tcp" if unused or each == "none" else each for each in spoken)
    usual: Transport = "roce_v2" if protocols or any(known(each.pfc_priorities) for each in ends) else "tcp"
    return Vote.of(ballots, usual, _first_of("roce_v2", "iwarp", "roce_v1", "tcp"))


def infer_profile(
    ends: Sequence[Settings], switches: Sequence[Settings], protocols: Collection[str], *, tagged: bool
) -> tuple[Profile, list[Basis]]:
    reader = _Reader(ends, switches, tagged)
    return reader.profile(transport_of(ends, protocols)), reader.bases


class _Reader:
    def __init__(self, ends: Sequence[Settings], switches: Sequence[Settings], tagged: bool) -> None:
        self.ends, self.switches, self.ports = ends, switches, [*ends, *switches]
        self.tagged = tagged
        self.bases: list[Basis] = []

    def _note(self, what: str, vote: Vote[T], words: str = "") -> T:
        self.bases.append(vote.basis(what, words))
        return vote.winner

    def _guess(self, what: str, value: str, why: str) -> None:
        self.bases.append(Basis(what=what, value=value, why=why, guess=True))

    def profile(self, spoken: Vote[Transport]) -> Profile:
        transport = self._note("Transport", spoken, TRANSPORT_LABELS[spoken.winner])
        mtu = min(max(self._note("MTU", Vote.of((known(e.mtu) for e in self.ends), 1500, int)), 1280), 9198)
        found = self._priority()
        priority = found.winner
        flow = self._flow_control(priority)
        marking = self._marking(transport) if priority else "none"
        classes = self._classes(self._note("Storage priority", found), marking) if priority else ()
        ecn = self._ecn(priority, marking, transport, classes, needed=flow == "none")
        try:
            return Profile(
                name=TRANSPORT_LABELS[transport] + (f", priority {priority}" if priority else ""),
                transport=transport,
                flow_control=flow,
                marking=marking,
                classes=classes,
                ecn=ecn,
                watchdog=flow == "pfc" and self._watchdog(),
                mtu=mtu,
            )
        except ValidationError as error:
            return self._usual(transport, mtu, error.errors()[0]["msg"])

    def _usual(self, transport: Transport, mtu: int, problem: str) -> Profile:
        """For ports that follow no design that could work."""
        preset = PRESETS["s2d" if self.tagged else "global_pause" if transport == "roce_v1" else "nvme_rdma"]
        del self.bases[2:]
        self._guess("The rest", f"as in {preset.name}", f"What the ports run cannot work. {problem}")
        return preset.replace(transport=transport, mtu=mtu)

    def _priority(self) -> Vote[int]:
        """Where most ports neither pause nor send one, storage has no class of its own."""
        sent = Vote.of((known(each.rdma_priority) or None for each in self.ends), 0, int).winner

        def ballot(port: Settings) -> int | None:
            listed = port.pfc_priorities if isinstance(port.pfc_priorities, tuple) else None
            if own := known(port.rdma_priority):
                return own
            if paused := [each for each in listed or () if each]:
                return sent if sent in paused else paused[0]
            if sent and (known(port.ets_percent) or {}).get(sent):
                return sent
            return None if listed is None else 0

        ballots = [ballot(each) for each in self.ports]
        if 2 * sum(map(bool, ballots)) < sum(each is not None for each in ballots):
            return Vote.of((), 0)
        return Vote.of((each or None for each in ballots), 0, lambda each: (each == 3, each))

    def _flow_control(self, priority: int) -> FlowControl:
        def ballot(port: Settings) -> FlowControl | None:
            if known(port.pfc_priorities) and priority:
                return "pfc"
            if port.pause == "both":
                return "global_pause"
            return None if known(port.pfc_priorities) is None and known(port.pause) is None else "none"

        vote: Vote[FlowControl] = Vote.of(
            map(ballot, self.ports), "pfc" if priority else "none", _first_of("pfc", "none", "global_pause")
        )
        return self._note("Flow control", vote, _FLOW_LABELS[vote.winner])

    def _marking(self, transport: Transport) -> Marking:
        if transport == "roce_v1" or not self.tagged:
            return "pcp" if self.tagged else "dscp"
        ballots: Iterable[Any] = (e.trust if e.trust in ("pcp", "dscp") else None for e in self.ports)
        usual: Marking = "dscp" if any(known(each.rdma_dscp) for each in self.ends) else "pcp"
        vote: Vote[Marking] = Vote.of(ballots, usual, lambda each: each == usual)
        return self._note("Marking", vote, "DSCP" if vote.winner == "dscp" else "802.1p")

    def _share(self, ports: Sequence[Settings], priority: int, taken: Collection[int]) -> Vote[int]:
        """Ports on which the priority has no class of its own vote for 0."""

        def ballot(port: Settings) -> int | None:
            shares, queues = known(port.ets_percent), known(port.queue_map)
            if shares is None:
                return None
            shared = queues is not None and any(queues.get(priority) == queues.get(each) for each in taken)
            return 0 if shared else shares.get(priority, 0)

        ballots = [ballot(each) for each in ports]
        if len(taken) == 1:
            # Storage must have a share, so any that a port has beats none.
            return Vote.of(
                (each or None for each in ballots if each != 100), 50, lambda each: -abs(each - 50)
            )
        return Vote.of(ballots, 0, lambda each: -each)

    def _classes(self, priority: int, marking: Marking) -> tuple[TrafficClass, ...]:
        share = self._share(self.ports, priority, [0])
        self._note("Storage share", share, f"{share.winner}% ETS")
        dscp = self._dscp(priority) if marking == "dscp" else None
        classes = [TrafficClass(purpose="storage", priority=priority, percent=share.winner, dscp=dscp)]
        cluster = Vote.of((known(each.cluster_priority) for each in self.ends), 0, int).winner
        left = 100 - share.winner
        for other in sorted({*range(1, 8)} - {priority}, key=lambda each: (each != cluster, each)):
            taken = [0, *(each.priority for each in classes)]
            share = self._share(self.ports, other, taken)
            # Some switches keep a token share for every class, which is no design unless the hosts agree.
            meant = other == cluster or (self._queues_known() and self._share(self.ends, other, taken).winner)
            if meant and share.clear and 0 < share.winner < left:
                purpose: Any = "cluster" if other == cluster else "other"
                self._note(f"{purpose.capitalize()} class", share, f"priority {other}, {share.winner}% ETS")
                classes.append(TrafficClass(purpose=purpose, priority=other, percent=share.winner))
                left -= share.winner
        return (*classes, TrafficClass(purpose="default", priority=0, percent=left))

    def _queues_known(self) -> bool:
        """Otherwise a priority's share may just be that of the class that it rides in."""
        return any(known(each.queue_map) for each in self.ports)

    def _dscp(self, priority: int) -> int:
        def ballot(port: Settings) -> int | None:
            mapped = [dscp for dscp, to in (known(port.dscp_map) or {}).items() if dscp and to == priority]
            return known(port.rdma_dscp) or (mapped[0] if len(mapped) == 1 else None)

        return self._note("Storage DSCP", Vote.of(map(ballot, self.ports), 8 * priority + 2, int))

    def _watchdog(self) -> bool:
        vote = Vote.of((known(each.watchdog) for each in self.switches), False)
        return vote.winner and self._note("PFC watchdog", vote, "on")

    def _ecn(
        self,
        priority: int,
        marking: Marking,
        transport: Transport,
        classes: Sequence[TrafficClass],
        *,
        needed: bool,
    ) -> EcnDesign | None:
        tables = [known(each.ecn) for each in self.switches or self.ends]
        on = Vote.of((None if table is None else priority in table for table in tables), False)
        if transport == "roce_v1" or not on.winner:
            return None
        curves = (_design(table[priority]) for table in tables if table and priority in table)
        vote = Vote.of(curves, _USUAL_ECN)
        notifications = self._notifications(classes) if (marking, transport) == ("dscp", "roce_v2") else {}
        # A profile must name thresholds. Switches that pick their own are better left to it.
        if not vote.total and not (
            transport == "roce_v2" and (needed or (notifications and not self.switches))
        ):
            return None
        design = self._note("ECN", vote, f"{vote.winner.min_kilobytes} to {vote.winner.max_kilobytes} KB")
        return design.replace(**notifications)

    def _notifications(self, classes: Sequence[TrafficClass]) -> dict[str, int]:
        dscp = Vote.of(
            (known(each.cnp_dscp) or None for each in self.ends), 48, lambda each: each == 48
        ).winner

        def ballot(port: Settings) -> int | None:
            table, strict = known(port.dscp_map), known(port.strict_priorities)
            if table is None or strict is None:
                return None
            return table[dscp] if table.get(dscp) in strict else 0

        priority = Vote.of(map(ballot, self.ports), 0, int).winner
        if any(dscp == each.dscp or priority == each.priority for each in classes):
            return {}
        return {"cnp_dscp": dscp, "cnp_priority": priority}


def _design(ecn: Ecn) -> EcnDesign | None:
    try:
        return EcnDesign(
            min_kilobytes=round((ecn.min_bytes or 0) / 1024),
            max_kilobytes=round((ecn.max_bytes or 0) / 1024),
            probability_percent=ecn.probability_percent or 100,
        )
    except ValidationError:
        return None
