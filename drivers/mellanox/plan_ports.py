"""Plans MTU, flow control and VLANs, and the switch-wide lines that they depend on."""

from drivers.drafting import Refusal
from drivers.mellanox import plan_buffers, plan_classes
from drivers.mellanox.draft import MellanoxDraft
from drivers.mellanox.model import ALL_VLANS, allowed_vlans
from drivers.mellanox.settings import pfc_without_pause
from lossless.compare import differing
from lossless.state import Settings
from lossless.steps import Edit, Impact
from lossless.values import known
from lossless.wanted import Wanted
from lossless.wording import ranges

JUMBO_MTU = 9216
_PFC = "dcb priority-flow-control"


def _vlans_in(wanted: Wanted) -> set[int]:
    return {*(wanted.tagged_vlans or ()), wanted.untagged_vlan or 0} - {0}


def plan_vlans(draft: MellanoxDraft) -> None:
    missing = {vlan for wanted in draft.wanted.values() for vlan in _vlans_in(wanted)} - {*draft.config.vlans}
    users = [port for port, wanted in draft.wanted.items() if _vlans_in(wanted) & missing]
    leave = ("exit",) if draft.config.prefix_modes else ()
    with draft.step(f"Create VLAN {ranges(missing)}", draft.with_members(users)):
        for vlan in sorted(missing):
            draft.edit(Edit(do=(f"vlan {vlan}", *leave), undo=(f"no vlan {vlan}",)))


def plan_lldp(draft: MellanoxDraft) -> None:
    users = [port for port, wanted in draft.wanted.items() if wanted.sends_dcbx]
    if users and draft.config.lldp is False:
        with draft.step("Turn on LLDP, which carries DCBX", draft.with_members(users)):
            draft.change("lldp", "no lldp")


def plan_pfc(draft: MellanoxDraft) -> None:
    """The paused priorities are one list for the whole switch. A port only takes part or not."""
    config = draft.config
    users = {port: wanted for port, wanted in draft.wanted.items() if wanted.pfc_priorities}
    if not users or config.pfc_owner:
        return
    needed = {priority for wanted in users.values() for priority in wanted.pfc_priorities or ()}
    kept = needed.union(*(wanted.pfc_tolerated for wanted in users.values()), *config.lossless_pools.values())
    owned = {
        *draft.with_members(
            port for port, wanted in draft.wanted.items() if wanted.pfc_priorities is not None
        )
    }
    for settings in draft.settings(port for port in draft.ports if port not in owned).values():
        kept.update(known(settings.pfc_priorities) or ())
    confirmed = config.chip == "spectrum"
    with draft.step(f"Pause priority {ranges(needed)}", draft.with_members(users)):
        for priority in sorted({*config.pfc_listed} - kept):
            line = f"{_PFC} priority {priority} enable"
            draft.change(f"no {line}", line, Impact.SWITCH_WIDE, confirmed=confirmed)
        lines = [f"{_PFC} priority {priority} enable" for priority in sorted(needed - {*config.pfc_listed})]
        for line in lines + [f"{_PFC} enable force"] * (not config.pfc_enabled):
            draft.change(line, f"no {line}", Impact.SWITCH_WIDE, confirmed=confirmed)


class PortPlanner:
    def __init__(self, draft: MellanoxDraft, port: str) -> None:
        self._draft = draft
        self._config = draft.config
        self._port = port
        self._wanted = draft.wanted[port]
        self._spectrum = draft.config.chip == "spectrum"

    def plan(self) -> None:
        """Traffic is let in last, once the port is ready for it."""
        draft, port = self._draft, self._port
        with draft.step(f"Configure {port}", draft.with_members([port]), local=True):
            now = draft.settings([port])[port]
            wrong = differing(self._wanted, now, "switch")
            if "mtu" in wrong and (self._wanted.mtu or 0) <= JUMBO_MTU:
                draft.change_port(port, f"mtu {JUMBO_MTU} force", f"mtu {now.mtu} force", Impact.LINK_FLAP)
            self._plan_flow_control()
            plan_buffers.plan_headroom(draft, port)
            if "watchdog" in wrong:
                do, undo = ("pfc-wd", "no pfc-wd") if self._wanted.watchdog else ("no pfc-wd", "pfc-wd")
                draft.change_port(port, do, undo, confirmed=False)
            if self._spectrum:
                plan_classes.SpectrumPort(draft, port).plan()
            else:
                plan_classes.plan_switchx_port(draft, port)
            if wrong & {"tagged_vlans", "untagged_vlan"}:
                self._plan_vlans(now)

    def _plan_flow_control(self) -> None:
        """A port runs PFC or link-level pause, never both, so one goes off before the other comes on."""
        draft, port, wanted = self._draft, self._port, self._wanted
        lines, owner = draft.lines(port), self._config.pfc_owner
        if wanted.pfc_priorities and not {*wanted.pfc_priorities} <= (
            self._config.paused_priorities() or set()
        ):
            reason = (
                f"`{owner}` decides which priorities this switch pauses. Change or remove it on the switch."
            )
            draft.limit(port, "pfc_priorities", reason)
            draft.limit(port, "pause", f"Link-level pause stays on until PFC can take its place. {reason}")
            return
        running = pfc_without_pause(self._config, port, lines)
        in_the_way = lines["pfc"] == "on" and wanted.pause not in (None, "off")
        if wanted.pfc_priorities == () and (running != () or in_the_way):
            self._set_pfc_mode("off")
        for direction in ("receive", "send") if wanted.pause else ():
            state = "on" if wanted.pause in (direction, "both") else "off"
            syntax = f"flowcontrol {direction} {{}} force"
            draft.put(
                port, direction, state, syntax, Impact.LINK_FLAP, confirmed=self._spectrum or state == "on"
            )
        # Unless the switch itself turned it on, `auto` depends on DCBX, which often fails against hosts.
        if wanted.pfc_priorities and not (owner and running):
            self._set_pfc_mode("on")

    def _set_pfc_mode(self, mode: str) -> None:
        old = self._draft.lines(self._port)["pfc"]
        if old != mode:
            undo = f"no {_PFC} mode force" if old == "auto" else f"{_PFC} mode {old} force"
            confirmed = self._spectrum and "off" not in (old, mode) and not self._config.pfc_owner
            self._draft.change_port(
                self._port, f"{_PFC} mode {mode} force", undo, Impact.LINK_FLAP, confirmed=confirmed
            )

    def _plan_vlans(self, now: Settings) -> None:
        draft, port, wanted = self._draft, self._port, self._wanted
        lines, tagged = draft.lines(port), set(wanted.tagged_vlans or ())
        if "routed" in lines:
            raise Refusal(f"{port} is routed, and making it a switched port would erase its addresses.")
        if lines["mode"] not in ("access", "hybrid", "trunk"):
            raise Refusal(f"{port} is in {lines['mode']} mode. Set its VLANs by hand.")
        if "ipl" in lines:
            draft.limit(port, "untagged_vlan", "An MLAG pair's own link carries every VLAN tagged.")
            return
        if lines["mode"] == "trunk":
            draft.limit(
                port, "untagged_vlan", "A trunk has no untagged VLAN. Make the port hybrid on the switch."
            )
        else:
            self._plan_untagged(now, tagged)
            tagged.discard(int(draft.lines(port)["access"]))
            if tagged:
                draft.put(port, "mode", "hybrid", "switchport mode {}", Impact.BRIEF_LOSS)
        for vlan in sorted(tagged):
            self._allow(vlan, allowed=True)

    def _plan_untagged(self, now: Settings, tagged: set[int]) -> None:
        before = int(self._draft.lines(self._port)["access"])
        after = self._wanted.untagged_vlan or (1 if before in tagged else before)
        if after == before:
            return
        retagged = after in (known(now.tagged_vlans) or ())
        if managing := {before, after if retagged else before} & {*self._config.management_vlans}:
            raise Refusal(
                f"This would change how {self._port} carries the management VLAN {min(managing)}. "
                "Give storage a tagged VLAN of its own."
            )
        if allowed_vlans(self._draft.lines(self._port)) != ALL_VLANS:
            self._allow(after, allowed=False)
        self._draft.put(self._port, "access", after, "switchport access vlan {}", Impact.BRIEF_LOSS)

    def _allow(self, vlan: int, *, allowed: bool) -> None:
        lines = self._draft.lines(self._port)
        if bool(allowed_vlans(lines) >> vlan & 1) != allowed:
            add, remove = (
                f"switchport {lines['mode']} allowed-vlan {verb} {vlan}" for verb in ("add", "remove")
            )
            self._draft.change_port(self._port, *((add, remove) if allowed else (remove, add)))
