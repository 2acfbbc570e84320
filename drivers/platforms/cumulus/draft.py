"""Plans a port's MTU and VLANs, and has its QoS planned."""

from collections.abc import Iterable, Sequence

from drivers.drafting import Refusal
from drivers.platforms.cumulus.plan_qos import QosPlanner
from drivers.platforms.cumulus.staging import Node, Staging
from drivers.platforms.cumulus.switch import DEFAULT_MTU
from drivers.shell_switch.draft import Path
from drivers.shell_switch.switch import at
from lossless.steps import Impact
from lossless.values import known
from lossless.wanted import Wanted


class CumulusDraft(Staging):
    def batches(self) -> Iterable[Sequence[str]]:
        """An apply takes many seconds, so ports that want the same share one."""
        alike: dict[str, list[str]] = {}
        for name in self.ports:
            if name in self.wanted:
                alike.setdefault(self.wanted[name].model_dump_json(), []).append(name)
        return alike.values()

    def plan_qos(self, port: str, wanted: Wanted) -> None:
        QosPlanner(self, port, wanted).plan()

    def set_mtu(self, holder: str, size: int) -> None:
        self.stage({("interface", holder, "link", "mtu"): str(DEFAULT_MTU)}, Impact.LINK_FLAP)

    def set_vlans(self, holder: str, tagged: set[int], untagged: int) -> None:
        joined, bridges = self.switch.bridge_of(holder), list(at(self.tree, "bridge", "domain"))
        if not joined and len(bridges) != 1:
            raise Refusal(
                f"{holder} is in no bridge, and the switch has {len(bridges)}. Add it to one first."
            )
        bridge = joined or bridges[0]
        path = ("interface", holder, "bridge", "domain", bridge)
        own, before = at(self.tree, *path), known(self.switch.settings(holder).untagged_vlan)
        defined = ("bridge", "domain", bridge, "vlan")
        missing = sorted({*tagged, untagged} - {0, before or 0} | tagged)
        self.stage(
            {(*defined, str(vlan)): {} for vlan in missing if str(vlan) not in at(self.tree, *defined)},
            shared=f"Add VLANs to {bridge}",
        )
        if not joined or own.get("access", "auto") != "auto":
            trunk = {"vlan": {str(vlan): {} for vlan in sorted(tagged)}, "untagged": str(untagged or "none")}
            self.stage({path: trunk if tagged else {"access": str(untagged)}}, Impact.BRIEF_LOSS)
            return
        edits: dict[Path, Node] = {}
        # A port with no list carries every VLAN of the bridge, and giving it one would take the others away.
        if (listed := at(own, "vlan")) and "all" not in listed:
            edits |= {(*path, "vlan", str(vlan)): {} for vlan in missing}
        if untagged != before:
            edits[*path, "untagged"] = str(untagged or "none")
        self.stage(edits, Impact.NONE if untagged == before else Impact.BRIEF_LOSS)
