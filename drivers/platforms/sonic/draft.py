"""Plans a port's MTU and VLANs, and has its QoS planned."""

from drivers.drafting import Refusal
from drivers.platforms.sonic import writes
from drivers.platforms.sonic.plan_flow_control import FlowControlPlanner
from drivers.platforms.sonic.plan_headroom import HeadroomPlanner
from drivers.platforms.sonic.plan_queues import QueuePlanner
from drivers.platforms.sonic.switch import DEFAULT_MTU, SonicSwitch
from drivers.shell_switch.draft import Outcome, TreeDraft, command
from drivers.shell_switch.switch import at
from lossless.steps import Edit, Impact
from lossless.wanted import Wanted


class SonicDraft(TreeDraft[SonicSwitch]):
    save_command = "sudo config save -y"

    def plan_qos(self, port: str, wanted: Wanted) -> None:
        """The port is made lossless before any traffic is classified into the lossless class."""
        queues = QueuePlanner(self, port, wanted)
        queues.plan_queue_map()
        FlowControlPlanner(self, port, wanted).plan()
        HeadroomPlanner(self, port, wanted).plan()
        queues.plan_marking()
        queues.plan_shares()
        queues.plan_ecn()

    def set_mtu(self, holder: str, size: int) -> None:
        path, new = (self.switch.table_of(holder), holder), str(max(size, DEFAULT_MTU))
        old = self.switch.row(holder).get("mtu")
        if holder in self.switch.members or old is None:
            self.write(
                *writes.replacing(self.tree, writes.updated(self.tree, path, {"mtu": new})), Impact.LINK_FLAP
            )
        else:
            do, undo = (f"interface mtu {command(holder, each)}" for each in (new, old))
            self._config(do, undo, {(*path, "mtu"): new}, Impact.LINK_FLAP)

    def set_vlans(self, holder: str, tagged: set[int], untagged: int) -> None:
        target = dict.fromkeys(sorted(tagged), "tagged") | ({untagged: "untagged"} if untagged else {})
        for vlan in target:
            if f"Vlan{vlan}" not in at(self.tree, "VLAN"):
                if vlan == 1:
                    raise Refusal("SONiC cannot create VLAN 1. Give the network another.")
                made: Outcome = {("VLAN", f"Vlan{vlan}"): {"vlanid": str(vlan)}}
                self._config(f"vlan add {vlan}", f"vlan del {vlan}", made, shared="Create VLANs")
        mode = self.switch.row(holder).get("mode")
        if mode == "routed" or (mode == "access" and tagged):
            do, undo = (f"switchport mode {command(each, holder)}" for each in ("trunk", mode))
            self._config(do, undo, {(self.switch.table_of(holder), holder, "mode"): "trunk"})
        for name, row in list(at(self.tree, "VLAN_MEMBER", holder).items()):
            vlan, old = int(name.removeprefix("Vlan")), row.get("tagging_mode", "untagged")
            if target.get(vlan, "tagged") != old:
                add, remove = _membership(holder, vlan, old)
                self._config(remove, add, {("VLAN_MEMBER", holder, name): None}, Impact.BRIEF_LOSS)
        for vlan, new in target.items():
            path = ("VLAN_MEMBER", holder, f"Vlan{vlan}")
            if not at(self.tree, *path):
                self._config(*_membership(holder, vlan, new), {path: {"tagging_mode": new}})

    def _config(
        self, do: str, undo: str, outcome: Outcome, impact: Impact = Impact.NONE, *, shared: str = ""
    ) -> None:
        self.write(
            Edit(do=(f"sudo config {do}",), undo=(f"sudo config {undo}",)), outcome, impact, shared=shared
        )


def _membership(port: str, vlan: int, mode: str) -> tuple[str, str]:
    named = command(vlan, port)
    return f"vlan member add {'' if mode == 'tagged' else '-u '}{named}", f"vlan member del {named}"
