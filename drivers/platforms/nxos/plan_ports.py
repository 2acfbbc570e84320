"""Plans what is set port by port, and the VLANs and the watchdog that ports depend on."""

import re

from drivers.drafting import Refusal
from drivers.platforms.nxos.draft import NxosDraft
from drivers.platforms.nxos.model import Config, last_number, last_word
from drivers.platforms.nxos.names import sendable_name
from drivers.platforms.nxos.settings import allowed_vlans, has_watchdog, is_trunk, jumbo_mtu, pauses, pfc_mode
from lossless.compare import differing
from lossless.state import Settings
from lossless.steps import Impact
from lossless.values import known
from lossless.wanted import Wanted
from lossless.wording import ranges

_WATCHDOG_ON = "priority-flow-control watch-dog-interval on"
_ALLOWED = "switchport trunk allowed vlan"
# The switch keeps these for itself.
_RESERVED_VLANS = range(3968, 4095)


def _vlans_in(wanted: Wanted) -> set[int]:
    return {*(wanted.tagged_vlans or ()), wanted.untagged_vlan or 0} - {0}


def can_watch(config: Config) -> bool:
    """Early releases have no PFC watchdog, unless the configuration shows one."""
    return "watchdog" in config.lines or not (config.version or "").startswith(("5.", "6."))


def _advertising_mode(config: Config) -> str:
    """Before 9.3, a port that has PFC forced on says nothing of it, so it has to negotiate."""
    release = re.match(r"([0-9]{1,3})\.([0-9]{1,3})", config.version or "")
    return "auto" if release and tuple(map(int, release.groups())) < (9, 3) else "on send-tlv"


def plan_lldp(draft: NxosDraft) -> None:
    users = [port for port, wanted in draft.wanted.items() if wanted.sends_dcbx]
    if users and "lldp" not in draft.config.lines:
        with draft.step("Turn on LLDP, which carries DCBX", draft.with_members(users)):
            draft.put((), draft.config.lines, "lldp", "feature lldp", Impact.NONE)


def plan_vlans(draft: NxosDraft) -> None:
    config = draft.config
    needed = {vlan for wanted in draft.wanted.values() for vlan in _vlans_in(wanted)}
    if stopped := needed & config.stopped_vlans:
        raise Refusal(f"VLAN {ranges(stopped)} is shut down or suspended. Start it on the switch first.")
    missing = needed - config.vlans
    if reserved := missing.intersection(_RESERVED_VLANS):
        raise Refusal(f"NX-OS reserves VLAN {ranges(reserved)}. Give the network one below 3968.")
    users = [port for port, wanted in draft.wanted.items() if _vlans_in(wanted) & missing]
    with draft.step(f"Create VLAN {ranges(missing)}", draft.with_members(users)):
        for vlan in sorted(missing):
            draft.create((), f"vlan {vlan}", f"no vlan {vlan}")


def plan_watchdog(draft: NxosDraft) -> None:
    users = [port for port, wanted in draft.wanted.items() if wanted.watchdog]
    if users and can_watch(draft.config) and not has_watchdog(draft.config.lines):
        with draft.step("Turn on the PFC watchdog", draft.with_members(users)):
            draft.put((), draft.config.lines, "watchdog", _WATCHDOG_ON, Impact.NONE)


class PortPlanner:
    def __init__(self, draft: NxosDraft, port: str) -> None:
        self._draft = draft
        self._config = draft.config
        self._port = port
        self._wanted = draft.wanted[port]
        self._lines = draft.config.interfaces[port]
        self._mode = (f"interface {port}",)

    def plan(self, qos_policy: str | None) -> None:
        """Traffic is let in and classified last, once the port is ready for it."""
        draft = self._draft
        with draft.step(f"Configure {self._port}", draft.with_members([self._port]), local=True):
            now = draft.settings([self._port])[self._port]
            wrong = differing(self._wanted, now, "switch")
            if "mtu" in wrong:
                self._plan_mtu()
            self._plan_flow_control(now)
            if self._wanted.watchdog is not None and can_watch(self._config):
                self._plan_watchdog()
            if qos_policy:
                self._put("qos input", f"service-policy type qos input {sendable_name(qos_policy)}")
            if wrong & {"tagged_vlans", "untagged_vlan"}:
                self._plan_vlans(now)

    def _put(self, key: str, line: str | None, impact: Impact = Impact.NONE) -> None:
        self._draft.put(self._mode, self._lines, key, line, impact)

    def _plan_mtu(self) -> None:
        config, needed = self._config, self._wanted.mtu or 0
        routed = config.is_routed(self._lines)
        # A switched port takes only the default size or the system's jumbo size.
        size = needed if routed else jumbo_mtu(config)
        if size < needed:
            self._draft.limit(self._port, "mtu", f"`system jumbomtu` holds switched ports to {size} bytes.")
        elif routed or config.family != "self_named":
            line = f"mtu {size + size % 2}"
            undo = self._lines.get("mtu", f"no {line}")
            self._draft.change(self._mode, line, undo, Impact.LINK_FLAP)

    def _plan_flow_control(self, now: Settings) -> None:
        """A port runs PFC or link-level pause, never both, so one goes off before the other comes on."""
        wanted, mode = self._wanted, pfc_mode(self._lines)
        directions = {each: wanted.pause in (each, "both") for each in ("receive", "send") if wanted.pause}
        # Link-level pause hides PFC, which would come back without it.
        in_the_way = mode == "on" and (any(directions.values()) or now.pause != "off")
        if wanted.pfc_priorities == () and (now.pfc_priorities != () or in_the_way):
            self._put("pfc", "priority-flow-control mode off")
        for direction, on in directions.items():
            if pauses(self._lines, direction) != on:
                line = f"flowcontrol {direction} {'on' if on else 'off'}"
                undo = self._lines.get(f"pause {direction}", f"flowcontrol {direction} off")
                self._draft.change(self._mode, line, undo, Impact.LINK_FLAP)
        # `auto` depends on DCBX, which often fails against hosts.
        if wanted.pfc_priorities and wanted.sends_dcbx:
            self._put("pfc", f"priority-flow-control mode {_advertising_mode(self._config)}")
            # In `auto` the peer is expected to agree, and the read-back shows whether it did.
            if pfc_mode(self._lines) == "auto" and self._config.negotiated is not None:
                self._config.negotiated.update(self._draft.with_members([self._port]))
        elif wanted.pfc_priorities and mode != "on":
            self._put("pfc", "priority-flow-control mode on")

    def _plan_watchdog(self) -> None:
        if has_watchdog(self._lines) != self._wanted.watchdog:
            self._put("watchdog", _WATCHDOG_ON if self._wanted.watchdog else None)

    def _plan_vlans(self, now: Settings) -> None:
        lines, wanted = self._lines, self._wanted
        if self._config.is_routed(lines):
            raise Refusal(f"{self._port} is routed, and making it a switched port would erase its addresses.")
        if last_word(lines, "mode", "access") not in ("access", "trunk"):
            raise Refusal(f"{self._port} is neither an access port nor a trunk. Set its VLANs by hand.")
        tagged = set(wanted.tagged_vlans or ())
        before = last_number(lines, "native" if is_trunk(lines) else "access", 1)
        untagged = wanted.untagged_vlan or (1 if before in tagged else before)
        retagged = untagged in (known(now.tagged_vlans) or ())
        at_stake = {before, untagged} if retagged else {before}
        if untagged != before and (managing := at_stake & self._config.management_vlans):
            raise Refusal(
                f"This would change how {self._port} carries the management VLAN {min(managing)}. "
                "Give storage a tagged VLAN of its own."
            )
        if not tagged and not is_trunk(lines):
            self._put("access", f"switchport access vlan {untagged}", Impact.BRIEF_LOSS)
        elif is_trunk(lines):
            if missing := _vlans_in(wanted) - allowed_vlans(lines):
                listed = ranges(missing)
                self._draft.change(self._mode, f"{_ALLOWED} add {listed}", f"{_ALLOWED} remove {listed}")
            self._plan_native(untagged, Impact.BRIEF_LOSS)
        else:
            self._make_trunk(_vlans_in(wanted) | ({before} if untagged == before else set()), untagged)

    def _plan_native(self, vlan: int, impact: Impact) -> None:
        if last_number(self._lines, "native", 1) != vlan:
            self._put("native", f"switchport trunk native vlan {vlan}", impact)

    def _make_trunk(self, carried: set[int], native: int) -> None:
        """The mode comes last, so that the port never carries every VLAN or loses its untagged one."""
        lines, draft = self._lines, self._draft
        if allowed_vlans(lines) != carried:
            undo = lines.get("allowed", f"{_ALLOWED} all")
            draft.change(self._mode, f"{_ALLOWED} {ranges(carried)}", undo)
        self._plan_native(native, Impact.NONE)
        undo = lines.get("mode", "switchport mode access")
        draft.change(self._mode, "switchport mode trunk", undo, Impact.LINK_FLAP)
