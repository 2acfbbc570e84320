"""Plans an OS9 switch."""

from drivers.dell.buffers import TOO_LARGE, with_headroom
from drivers.dell.model import OWN, Body, value
from drivers.dell.planning import Attachments, Planner, all_lines, own_lines
from drivers.drafting import Refusal
from drivers.platforms.os9 import plan_groups
from drivers.platforms.os9.dcb_map import body_for, groups_in
from drivers.platforms.os9.parser import BUFFER_POLICY, DOT1P, FOUR_QUEUES, INPUT_POLICY, WATCHDOG, Os9Parser
from drivers.platforms.os9.settings import HEADER_BYTES, Os9Resolver, pause_in
from lossless.compare import compare
from lossless.state import Pause
from lossless.steps import Evidence, Impact
from lossless.values import UNSUPPORTED, known
from lossless.wanted import Wanted

# The largest link MTU that every model takes.
_JUMBO_MTU = 9216
_FLOWCONTROL = {
    "off": "rx off tx off",
    "receive": "rx on tx off",
    "send": "rx off tx on",
    "both": "rx on tx on",
}
# The defaults in Dell's command reference for the S4048-ON and S6000-ON.
_DEFAULT_BUFFER = "buffer-size 45 pause-threshold 10 resume-offset 10"
_RELOAD = (
    "Some models, such as the S4048-ON, run DCB only after the configuration is saved and they are reloaded."
)


def _meaning(body: Body) -> object:
    return sorted((groups_in(body) or {}).values())


class Os9Planner(Planner):
    parser = Os9Parser
    resolver = Os9Resolver
    highest_vlan = 4094

    @property
    def _queues(self) -> list[int]:
        """Groups that fit four queues also fit eight."""
        return self.config.queues or FOUR_QUEUES

    def design(self, port: str, wanted: Wanted) -> Attachments:
        return {
            **self._design_map(port, wanted),
            **self._design_trust(port, wanted),
            **self._design_buffers(port, wanted),
        }

    def _lossless(self, port: str, wanted: Wanted) -> set[int]:
        """The priorities that the port will pause."""
        paused = set(known(self.now(port).pfc_priorities) or ())
        if wanted.pfc_priorities is None or plan_groups.crowded_priority(wanted, self._queues):
            return paused
        kept = paused.intersection(wanted.pfc_tolerated)
        return {*wanted.pfc_priorities, *kept} if wanted.pfc_priorities else set()

    def _design_buffers(self, port: str, wanted: Wanted) -> Attachments:
        if not wanted.headroom_bytes:
            return {}
        current = value(self.config.interfaces[port], BUFFER_POLICY)
        before = self.body_of(f"dcb-buffer-threshold {current}")[OWN]
        lines = dict(before)
        for key in (f"priority {priority}" for priority in self._lossless(port, wanted)):
            raised = with_headroom(lines.get(key, f"{key} {_DEFAULT_BUFFER}"), wanted.headroom_bytes)
            if raised is None:
                return {}
            lines[key] = raised
        if lines == before:
            return {}
        name = self.define("dcb-buffer-threshold", {OWN: lines}, evidence=Evidence.UNCONFIRMED)
        return {BUFFER_POLICY: f"{BUFFER_POLICY} {name}"}

    def _design_map(self, port: str, wanted: Wanted) -> Attachments:
        lines = self.config.interfaces[port]
        if wanted.pfc_priorities is None and not wanted.ets_percent:
            return {}
        if self.now(port).willing or "dcb-policy" in lines:
            raise Refusal(
                f"{port} takes its DCB settings from its DCBX peer or from a `dcb-policy`. "
                "Remove its `dcbx port-role` or that policy first."
            )
        now = Os9Resolver(self.config).dcb_as_configured(lines)
        part = Wanted(pfc_priorities=wanted.pfc_priorities, ets_percent=wanted.ets_percent)
        strict = set(plan_groups.cnp_priorities(wanted, self._queues))
        if not compare(part, now, "switch") and strict <= set(known(now.strict_priorities) or ()):
            return {}
        if plan_groups.crowded_priority(wanted, self._queues):
            return {}
        if "dcb-map" not in lines and not wanted.ets_percent:
            listed = ",".join(map(str, wanted.pfc_priorities or ()))
            return {"pfc priority": f"pfc priority {listed}" if listed else None}
        current = groups_in(self.body_of(lines.get("dcb-map", ""))) or plan_groups.NO_MAP
        if wanted.pfc_priorities is None and "pfc priority" in lines:
            wanted = wanted.replace(pfc_priorities=now.pfc_priorities)
        body = body_for(plan_groups.target_groups(current, wanted, self._queues))
        name = self.define("dcb-map", body, meaning=_meaning, prefer=value(lines, "dcb-map"))
        return {"pfc priority": None, "dcb-map": f"dcb-map {name}"}

    def _design_trust(self, port: str, wanted: Wanted) -> Attachments:
        """An input policy that does more than trust is somebody else's, and stays."""
        lines, trust = self.config.interfaces[port], self.now(port).trust
        policy = self.body_of(f"policy-map-input {value(lines, INPUT_POLICY)}")[OWN]
        if trust in (None, "both", wanted.trust) or not all(key.startswith("trust ") for key in policy):
            return {}
        if wanted.trust == "pcp":
            return {INPUT_POLICY: None, DOT1P: DOT1P}
        if wanted.trust != "dscp":
            return {}
        body = own_lines("trust diffserv")
        name = self.define("policy-map-input", body, meaning=all_lines, evidence=Evidence.UNCONFIRMED)
        return {DOT1P: None, INPUT_POLICY: f"{INPUT_POLICY} {name}"}

    def prepare_switch(self) -> None:
        """Dell does not support DCB on a switch where any port has link-level pause, so no plan makes one."""
        ours = {member: wanted for port, wanted in self.wanted.items() for member in self.physical(port)}
        physical = self.settings(name for name in self.ports if self.parser.kind_of(name) == "physical")
        will_pause, will_use_pfc = [], []
        for name, now in physical.items():
            wanted = ours.get(name, Wanted())
            if (wanted.pause or now.pause or "off") != "off":
                will_pause.append(name)
            if known(now.pfc_priorities) if wanted.pfc_priorities is None else wanted.pfc_priorities:
                will_use_pfc.append(name)
        users = [
            name
            for name, wanted in ours.items()
            if (wanted.pfc_priorities or wanted.ets_percent)
            and not plan_groups.crowded_priority(wanted, self._queues)
        ]
        enabling = bool(users) and not Os9Resolver(self.config).dcb_enabled()
        if enabling and will_pause:
            raise Refusal(
                f"DCB cannot be turned on while {will_pause[0]} has link-level pause. "
                "Set `flowcontrol rx off tx off` on every port that has it."
            )
        if will_use_pfc and any(physical[name].pause == "off" for name in will_pause):
            raise Refusal(
                f"OS9 does not support global pause while {will_use_pfc[0]} runs PFC. Use PFC throughout."
            )
        if not enabling:
            return
        with self.step("Turn on DCB", self.ports):
            for name in ours:
                self._set_pause(name, "off")
            self.change(None, "dcb enable", "no dcb enable", Impact.SWITCH_WIDE)
        self.steps[-1] = self.steps[-1].replace(instructions=_RELOAD)

    def plan_mtu(self, port: str, needed: int) -> None:
        """Members must agree, and their LAG may not exceed them."""
        # A tag takes four bytes more than the switch counts.
        resolver, least = Os9Resolver(self.config), needed + HEADER_BYTES
        size = max(least + 4, _JUMBO_MTU, *(resolver.link_mtu(name) or 0 for name in self.physical(port)))
        for name in dict.fromkeys((*self.physical(port), port)):
            if resolver.link_mtu(name) != size:
                self.set_mtu(name, size)

    def plan_qos(self, port: str, wanted: Wanted, attachments: Attachments) -> None:
        """A port runs PFC or link-level pause, never both, so one goes off before the other comes on."""
        if wanted.pause == "off":
            self._set_pause(port, "off")
        for key, line in attachments.items():
            impact = Impact.LINK_FLAP if key in ("dcb-map", "pfc priority", BUFFER_POLICY) else Impact.NONE
            evidence = (
                Evidence.UNCONFIRMED if key in (INPUT_POLICY, BUFFER_POLICY) else Evidence.DOCUMENTATION
            )
            self.replace_line(port, key, line, impact, evidence=evidence)
        if wanted.pause:
            self._set_pause(port, wanted.pause)
        if wanted.watchdog is not None and self.now(port).watchdog != UNSUPPORTED:
            line = WATCHDOG if wanted.watchdog else None
            self.replace_line(port, WATCHDOG, line, Impact.NONE, evidence=Evidence.UNCONFIRMED)

    def _set_pause(self, port: str, pause: Pause) -> None:
        lines = {**self.config.defaults, **self.config.interfaces[port]}
        if pause_in(lines) != pause:
            self.change(port, f"flowcontrol {_FLOWCONTROL[pause]}", lines["flowcontrol"], Impact.LINK_FLAP)

    def plan_vlans(self, port: str, tagged: set[int], untagged: int) -> None:
        config, lines = self.config, self.config.interfaces[port]
        carried, before = config.tagged.get(port, set()), config.untagged.get(port)
        if before in tagged and "portmode hybrid" not in lines and untagged == 1:
            untagged = 0
        if "switchport" not in lines or (untagged and (tagged | carried) - {untagged}):
            self._make_hybrid(port)
        if before and before != untagged:
            self._member(port, "untagged", before, joining=False)
        if untagged in carried:
            self._member(port, "tagged", untagged, joining=False)
        if untagged > 1 and untagged != before:
            self._member(port, "untagged", untagged, joining=True)
        for vlan in sorted(tagged - carried):
            self._member(port, "tagged", vlan, joining=True)

    def _member(self, port: str, how: str, vlan: int, *, joining: bool) -> None:
        do, undo = (f"{how} {port}", f"no {how} {port}")[:: 1 if joining else -1]
        self.change(
            f"vlan {vlan}", do, undo, Impact.NONE if how == "tagged" and joining else Impact.BRIEF_LOSS
        )

    def _make_hybrid(self, port: str) -> None:
        """Only a hybrid port mixes tagged and untagged frames, and only one outside Layer 2 can become one."""
        config, lines = self.config, self.config.interfaces[port]
        if "portmode hybrid" not in lines:
            if "spanning-tree" in lines or port in config.untagged or config.tagged.get(port):
                raise Refusal(
                    f"{port} needs `portmode hybrid`, which OS9 takes only once its VLANs and other Layer 2 "
                    "settings are removed. Do that on the switch."
                )
            if "switchport" in lines:
                self.change(port, "no switchport", lines["switchport"], Impact.BRIEF_LOSS)
            self.change(port, "portmode hybrid", "no portmode hybrid")
        if "switchport" not in lines:
            self.change(port, "switchport", "no switchport", Impact.BRIEF_LOSS)

    def why_not(self, setting: str, port: str, wanted: Wanted) -> str:
        crowded = plan_groups.crowded_priority(wanted, self._queues)
        if setting == "ecn":
            return (
                "OS9 drops packets above the upper threshold instead of marking them, and its output policies "
                "may clash with a dcb-map. Set ECN by hand with a `wred-profile`, or leave it out."
            )
        if setting == "headroom_bytes":
            return TOO_LARGE if self._lossless(port, wanted) else "The port has no lossless priority."
        if setting == "watchdog":
            return f"OS9 {self.config.version} has no PFC storm control. It needs release 9.10."
        if crowded and setting in ("pfc_priorities", "ets_percent", "dscp_map"):
            return f"Priority {crowded} shares its queue with others on this switch. Use priority 3 or 4."
        if setting == "dscp_map" and self.now(port).trust in ("dscp", "both"):
            return "OS9 has a fixed table from DSCP to queue, and it does not give these priorities."
        if setting in ("trust", "pcp_map", "dscp_map"):
            return "The port's input policy does more than trust a marking, and Dropless will not replace it."
        return "Dropless cannot set this on OS9. Set it by hand."
