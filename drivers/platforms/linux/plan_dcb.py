"""Plans one physical port's DCBX mode, trust, ETS, flow control and ECN."""

from drivers.platforms.linux import commands
from drivers.platforms.linux.draft import HostDraft
from drivers.platforms.linux.model import MLX4, MLX5, PRIORITIES, Ets, Nic
from drivers.platforms.linux.settings import nic_settings
from lossless.compare import differing
from lossless.shares import target_shares
from lossless.state import Pause, Settings
from lossless.steps import Evidence, Impact
from lossless.values import known
from lossless.wanted import Wanted

DCB_SETTINGS = frozenset({"willing", "trust", "dscp_map", "ets_percent", "pfc_priorities", "pause"})


class NicPlanner:
    """A setting that was not read is never written, since its undo could not be known."""

    def __init__(self, draft: HostDraft, port: str, wanted: Wanted) -> None:
        self._draft, self._port, self._wanted = draft, port, wanted
        self._nic: Nic = draft.host.nics[port]
        self.can_undo = True

    def differing(self) -> set[str]:
        return differing(self._wanted, nic_settings(self._nic), "host")

    def plan_dcbx(self) -> None:
        if "willing" in self.differing() and self._wanted.willing is not None:
            do = commands.dcbx(self._port, self._nic, willing=self._wanted.willing)
            undo = commands.dcbx(self._port, self._nic, willing=not self._wanted.willing)
            if do:
                self._change(do, *[undo] if undo else [], impact=Impact.BRIEF_LOSS)
                self.can_undo &= undo is not None

    def plan_classes(self) -> None:
        self._plan_trust()
        self._plan_ets()
        self._plan_flow_control()

    def plan_ecn(self) -> None:
        port, nic = self._port, self._nic
        for priority in self._wanted.ecn or ():
            for point, enabled in (("np", known(nic.notifies)), ("rp", known(nic.reacts))):
                if enabled is not None and priority not in enabled:
                    self._change(*(commands.ecn(port, point, priority, on=on) for on in (True, False)))
        old, new = known(nic.cnp_dscp), self._wanted.cnp_dscp
        if old is not None and new is not None and old != new:
            self._change(commands.cnp_dscp(port, new), commands.cnp_dscp(port, old))

    def _change(self, do: str, *undo: str, impact: Impact = Impact.NONE) -> None:
        evidence = Evidence.DOCUMENTATION if self._nic.driver in (MLX4, MLX5) else Evidence.UNCONFIRMED
        self._draft.change(do, *undo, impact=impact, evidence=evidence)

    def _plan_trust(self) -> None:
        port, nic = self._port, self._nic
        entries = known(nic.dscp)
        if entries is None:
            return
        if self._wanted.trust == "pcp" and entries:
            undo = commands.whole_dscp_map(port, nic, entries)
            self._change(commands.trust_pcp(port, nic), *undo, impact=Impact.BRIEF_LOSS)
        elif self._wanted.trust == "dscp":
            # With dcb there is no such command: the first entry switches the trust.
            if not entries and nic.tool == "mlnx_qos":
                self._change(
                    commands.trust_dscp(port), commands.trust_pcp(port, nic), impact=Impact.BRIEF_LOSS
                )
            for dscp, priority in sorted((self._wanted.dscp_map or {}).items()):
                self._map(dscp, priority)
            cnp_dscp, cnp_priority = self._wanted.cnp_dscp, self._wanted.cnp_priority
            if cnp_dscp is not None and cnp_priority is not None and not self._cnp_is_strict():
                self._map(cnp_dscp, cnp_priority)

    def _map(self, dscp: int, priority: int) -> None:
        port, nic = self._port, self._nic
        old = (known(nic.dscp) or {}).get(dscp)
        if old == priority:
            return
        (do,) = commands.map_dscp(port, nic, {dscp: priority})
        if old is None:
            self._change(do, commands.unmap_dscp(port, nic, dscp, priority), impact=Impact.BRIEF_LOSS)
        else:
            self._change(do, *commands.map_dscp(port, nic, {dscp: old}), impact=Impact.BRIEF_LOSS)

    def _cnp_lands_on(self) -> int | None:
        dscp = self._wanted.cnp_dscp
        return None if dscp is None else (known(self._nic.dscp) or {}).get(dscp)

    def _cnp_is_strict(self) -> bool:
        """Whether CNPs land on a priority that is strict now and that the wanted shares leave so."""
        strict = set(known(nic_settings(self._nic).strict_priorities) or ())
        if self._draft.host.links[self._port].bond:
            # A bond's members must agree, so they get the profile's priority and no other.
            strict &= {self._wanted.cnp_priority}
        return self._cnp_lands_on() in strict - {0, *(self._wanted.ets_percent or ())}

    def _plan_ets(self) -> None:
        old, cnp_priority = known(self._nic.ets), self._cnp_lands_on()
        cnp_waits = cnp_priority is not None and not self._cnp_is_strict()
        if old is None or not (cnp_waits or "ets_percent" in self.differing()):
            return
        new = _ets_table(self._wanted.ets_percent or {}, nic_settings(self._nic), cnp_priority)
        undo = [commands.ets(self._port, self._nic, old)] if old.can_be_written else []
        self._change(commands.ets(self._port, self._nic, new), *undo, impact=Impact.BRIEF_LOSS)
        self.can_undo &= old.can_be_written

    def _plan_flow_control(self) -> None:
        """The card runs PFC or pause, and turning either on clears the other. So off comes first."""
        wanted = self._wanted
        if wanted.pause == "off" or wanted.pfc_priorities:
            self._set_pause("off")
        old = known(self._nic.pfc)
        if old is not None and wanted.pfc_priorities is not None and "pfc_priorities" in self.differing():
            do, undo = (commands.pfc(self._port, self._nic, each) for each in (wanted.pfc_priorities, old))
            self._change(do, undo, impact=Impact.LINK_FLAP)
        if wanted.pause and self._nic.pfc is not None and not known(self._nic.pfc):
            self._set_pause(wanted.pause)

    def _set_pause(self, new: Pause) -> None:
        old = known(self._nic.pause)
        # Without PFC to take its place, a port must not lose the flow control that it has.
        stranded = self._wanted.pfc_priorities and known(self._nic.pfc) is None
        if old and old != new and not stranded:
            self._change(
                commands.pause(self._port, new), commands.pause(self._port, old), impact=Impact.LINK_FLAP
            )


def _ets_table(wanted: dict[int, int], current: Settings, cnp_priority: int | None) -> Ets:
    """Each class takes the number of a priority in it. Unrelated shared and strict priorities stay so."""
    queues = known(current.queue_map) or {}
    kept = {each: share for each, share in (known(current.ets_percent) or {}).items() if each != cnp_priority}
    shares = target_shares(wanted, current.replace(ets_percent=kept))
    unrelated = {queues[priority]: priority for priority in shares.keys() - {0, *wanted}}
    alone = {*shares, *(known(current.strict_priorities) or ()), cnp_priority}
    return Ets(
        classes=tuple(each if each in alone else unrelated.get(queues[each], 0) for each in PRIORITIES),
        algorithms=tuple("ets" if each in shares else "strict" for each in PRIORITIES),
        shares=tuple(shares.get(each, 0) for each in PRIORITIES),
    )
