"""Plans an OS10 switch."""

from drivers.dell.buffers import TOO_LARGE
from drivers.dell.model import value
from drivers.dell.planning import Attachments, Planner
from drivers.platforms.os10.parser import ACCESS, ALLOWED, DSCP, MODE, NETWORK_QOS, PFC, QUEUING, Os10Parser
from drivers.platforms.os10.plan_policies import Designer
from drivers.platforms.os10.settings import HEADER_BYTES, LARGEST_MTU, Os10Resolver, is_on
from lossless.compare import compare
from lossless.steps import Evidence, Impact
from lossless.wanted import Wanted
from lossless.wording import ranges

_BY_POLICY = {"pfc_priorities", "trust", "pcp_map", "dscp_map", "ets_percent", "ecn"}


class Os10Planner(Planner):
    parser = Os10Parser
    resolver = Os10Resolver
    # 4094 belongs to VLT.
    highest_vlan = 4093

    def design(self, port: str, wanted: Wanted) -> Attachments:
        wrong = {each.setting for each in compare(wanted, self.now(port), "switch")}
        designer = Designer(self, port, wanted)
        return designer.design() if wrong & _BY_POLICY else designer.design_headroom()

    def prepare_switch(self) -> None:
        if any(each.sends_dcbx for each in self.wanted.values()) and "dcbx enable" not in self.config.lines:
            with self.step("Turn on DCBX", self.ports):
                self.change(None, "dcbx enable", "no dcbx enable", Impact.SWITCH_WIDE)

    def plan_mtu(self, port: str, needed: int) -> None:
        if value(self.config.interfaces[port], "mtu") != str(LARGEST_MTU):
            self.set_mtu(port, LARGEST_MTU)

    def plan_qos(self, port: str, wanted: Wanted, attachments: Attachments) -> None:
        """A port runs PFC or link-level pause, never both, so one goes off before the other comes on."""
        lines = self.config.interfaces[port]
        if wanted.pfc_priorities == () and is_on(lines, PFC):
            self.change(port, f"no {PFC}", lines[PFC], Impact.LINK_FLAP)
        if wanted.pause:
            self._set_pause(port, "flowcontrol receive", on=wanted.pause in ("receive", "both"))
            self._set_pause(port, "flowcontrol transmit", on=wanted.pause in ("send", "both"))
        if wanted.ets_percent and attachments:
            self._turn_on(port, "ets", Impact.BRIEF_LOSS)
        for slot, line in attachments.items():
            self.replace_line(
                port,
                slot,
                line,
                Impact.LINK_FLAP if slot == NETWORK_QOS else Impact.BRIEF_LOSS,
                evidence=Evidence.UNCONFIRMED if slot == DSCP else Evidence.DOCUMENTATION,
                removed_by_name=slot in (NETWORK_QOS, QUEUING),
            )
        if wanted.pfc_priorities:
            self._turn_on(port, PFC, Impact.LINK_FLAP)

    def _turn_on(self, port: str, feature: str, impact: Impact) -> None:
        if not is_on(self.config.interfaces[port], feature):
            self.change(port, f"{feature} mode on", f"no {feature}", impact)

    def _set_pause(self, port: str, key: str, *, on: bool) -> None:
        lines = {**self.config.defaults, **self.config.interfaces[port]}
        unknown = key.endswith("receive") and self.now(port).pause is None
        if unknown or is_on(lines, key) != on:
            self.change(
                port, f"{key} {'on' if on else 'off'}", lines.get(key, f"{key} off"), Impact.LINK_FLAP
            )

    def plan_vlans(self, port: str, tagged: set[int], untagged: int) -> None:
        lines, carried = self.config.interfaces[port], self.config.tagged.get(port, set())
        before = Os10Resolver(self.config).untagged_vlan(port)
        if tagged and value(lines, MODE) != "trunk":
            # The port keeps its untagged VLAN, which the model sees only in a line.
            lines.setdefault(ACCESS, f"{ACCESS} {before}")
            self.change(port, f"{MODE} trunk", f"{MODE} access", Impact.LINK_FLAP)
        if untagged in carried:
            self.change(port, f"no {ALLOWED} {untagged}", f"{ALLOWED} {untagged}", Impact.BRIEF_LOSS)
        if untagged != before:
            undo = f"{ACCESS} {before}" if before else f"no {ACCESS}"
            self.change(port, f"{ACCESS} {untagged}", undo, Impact.BRIEF_LOSS)
        if missing := ranges(tagged - carried):
            self.change(port, f"{ALLOWED} {missing}", f"no {ALLOWED} {missing}")

    def why_not(self, setting: str, port: str, wanted: Wanted) -> str:
        if setting == "watchdog":
            return "No PFC watchdog command is known for OS10."
        if setting == "headroom_bytes":
            if self.now(port).headroom_bytes is not None:
                return TOO_LARGE
            return (
                "OS10 takes a buffer size only with pause and resume thresholds, whose defaults vary by "
                "model. Put all three on the policy's `pause` line once, and Dropless can raise the size."
            )
        if setting == "mtu":
            return f"OS10 carries IP packets of at most {LARGEST_MTU - HEADER_BYTES} bytes."
        if setting in ("trust", "pcp_map", "dscp_map"):
            return (
                "A `qos` policy classifies this port's traffic, and Dropless does not follow or replace it."
            )
        return "Dropless cannot set this on OS10. Set it by hand."
