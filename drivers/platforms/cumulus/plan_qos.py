"""Plans a port's QoS.

A named profile that the port uses is edited in place. In place of a global one, which every other
port follows, the port gets a copy with the change.
"""

import hashlib
import json
from copy import deepcopy

from drivers.drafting import Refusal
from drivers.platforms.cumulus import profiles
from drivers.platforms.cumulus.profiles import GLOBAL
from drivers.platforms.cumulus.staging import Node, Staging
from drivers.shell_switch import classes
from drivers.shell_switch.draft import Path
from drivers.shell_switch.switch import Tree, at, number
from lossless.shares import target_shares
from lossless.state import Settings
from lossless.steps import Impact
from lossless.values import known
from lossless.wanted import Wanted

_OWN = "dropless-"
_BUFFERS = "Set up lossless buffers and queues"
_PROFILES = "Edit QoS profiles"
_ROCE_PRIORITIES = (3,)
# From NVIDIA's example of a PFC profile that is sized by hand.
_XOFF_BYTES, _XON_BYTES = 10_000, 2000


class QosPlanner:
    def __init__(self, draft: Staging, port: str, wanted: Wanted) -> None:
        self._draft = draft
        self._switch = draft.switch
        self._tree = draft.tree
        self._port = port
        self._wanted = wanted
        self._qos = ("interface", port, "qos")

    @property
    def _now(self) -> Settings:
        return self._switch.settings(self._port)

    def _wrong(self, *settings: str) -> bool:
        return not self._draft.wrong(self._port, self._wanted).isdisjoint(settings)

    @property
    def _lacks_headroom(self) -> bool:
        """A size that the switch works out cannot be read, so it does not count."""
        return (known(self._now.headroom_bytes) or 0) < (self._wanted.headroom_bytes or 0)

    def plan(self) -> None:
        pooled = self._plan_pool()
        mapping = ("qos", "egress-queue-mapping", GLOBAL, "switch-priority")
        moves = classes.separated(self._wanted, self._now).items()
        queues: dict[Path, Node] = {
            (*mapping, str(priority)): {"traffic-class": str(queue)} for priority, queue in moves
        }
        self._draft.stage(queues, Impact.SWITCH_WIDE, shared=_BUFFERS)
        if pooled and (self._wrong("pfc_priorities", "pause") or self._lacks_headroom):
            self._plan_flow_control()
        if self._lacks_headroom:
            self._draft.limit(self._port, "headroom_bytes", "Headroom needs lossless PFC on the port.")
        if self._wrong("watchdog"):
            self._plan_watchdog()
        if self._wrong("trust", "pcp_map", "dscp_map"):
            self._plan_marking()
        if self._wrong("ets_percent", "dscp_map"):
            self._plan_shares()
        if self._wrong("ecn"):
            self._plan_ecn()
        if self._wrong("sends_dcbx"):
            words = ("disabled", "enabled") if (self._switch.release or (0,)) >= (5, 15) else ("off", "on")
            self._draft.stage(
                {("interface", self._port, "lldp", "dcbx-pfc-tlv"): words[bool(self._wanted.sends_dcbx)]}
            )

    def _plan_pool(self) -> bool:
        """Pausing is lossless only with a buffer pool of its own. False if the port needs one and gets none."""
        mode, pools = profiles.roce_mode(self._tree), at(self._tree, "qos", "traffic-pool")
        needed = self._wanted.pfc_priorities or self._wanted.pause not in (None, "off")
        if not needed or mode not in (None, "lossy") or any("lossless" in name for name in pools):
            return True
        outcome: dict[Path, Node]
        everyone = self._draft.wanted.values()
        standard = all(each.pfc_priorities == _ROCE_PRIORITIES and each.trust == "dscp" for each in everyone)
        if standard and not at(self._tree, "qos"):
            outcome = {("qos", "roce"): {"mode": "lossless"}}
        elif mode and self._wanted.pfc_priorities and not pools and not at(self._tree, "qos", "link-pause"):
            outcome = {("qos", "roce", "mode"): "lossless"}
        elif not mode and not pools:
            outcome = {
                ("qos", "traffic-pool", f"default-{kind}"): {"memory-percent": "50"}
                for kind in ("lossy", "lossless")
            }
        else:
            reason = "The switch's buffers are divided with no lossless pool. Add one with `nv set qos traffic-pool`."
            for setting in ("pfc_priorities", "pause"):
                self._draft.limit(self._port, setting, reason)
            return False
        self._draft.stage(outcome, Impact.SWITCH_WIDE, shared=_BUFFERS)
        return True

    def _define(self, kind: str, content: Tree) -> Tree:
        """A binding to one of Dropless's own profiles. Ports that need the same content get the same one."""
        name = _OWN + hashlib.sha256(json.dumps([kind, content], sort_keys=True).encode()).hexdigest()[:6]
        if at(self._tree, "qos", kind, name) not in ({}, content):
            raise Refusal(f"The {kind} profile {name} is not as Dropless made it. Rename it on the switch.")
        self._draft.stage({("qos", kind, name): content}, shared=_PROFILES)
        return {"profile": name}

    def _copy(self, kind: str) -> Tree:
        return deepcopy(self._switch.profile(self._port, kind))

    def _in_place(self, kind: str) -> str | None:
        name = self._switch.bound(self._port, kind)
        return None if name == GLOBAL or name.startswith(_OWN) else name

    def _use(self, kind: str, content: Tree) -> None:
        if content == self._switch.profile(self._port, kind):
            return
        if name := self._in_place(kind):
            self._draft.stage({("qos", kind, name): content}, shared=_PROFILES)
        else:
            self._draft.stage({(*self._qos, kind): self._define(kind, content)})

    def _plan_flow_control(self) -> None:
        """A port runs PFC or link pause, never both, and the watchdog only beside one of them."""
        wanted, now = self._wanted, self._now
        pauses = wanted.pause not in (None, "off")
        everywhere = "pfc" if pauses else "link-pause"
        if profiles.resolve(self._tree, everywhere, GLOBAL):
            reason = f"The global {everywhere} profile covers every port, and PFC and link pause exclude each other."
            for setting in ("pfc_priorities", "pause"):
                self._draft.limit(self._port, setting, reason)
            return
        edits: dict[Path, Node] = {}
        if not pauses and not wanted.pfc_priorities and now.watchdog:
            edits[*self._qos, "pfc-watchdog"] = None
        if pauses and now.pause != wanted.pause:
            sides = {"rx": wanted.pause != "send", "tx": wanted.pause != "receive"}
            content = {side: "enable" if on else "disable" for side, on in sides.items()}
            edits[*self._qos, "link-pause"] = self._define("link-pause", content)
        elif wanted.pause == "off":
            edits[*self._qos, "link-pause"] = None
        if self._wrong("pfc_priorities") or (wanted.pfc_priorities and self._lacks_headroom):
            edits |= self._pfc_binding()
        self._draft.stage(edits, Impact.BRIEF_LOSS)

    def _pfc_binding(self) -> dict[Path, Node]:
        path, profile = (*self._qos, "pfc"), self._copy("pfc")
        if not self._wanted.pfc_priorities:
            inherited = profiles.resolve(self._tree, "pfc", GLOBAL)
            return {
                path: self._define("pfc", inherited | {"rx": "disable", "tx": "disable"})
                if inherited
                else None
            }
        if self._wrong("pfc_priorities"):
            profile["switch-priority"] = {str(priority): {} for priority in self._wanted.pfc_priorities}
        if self._wanted.headroom_bytes:
            profile |= _buffer_sizes(profile, self._wanted.headroom_bytes)
        profile |= {side: "enable" for side in ("rx", "tx") if side in profile}
        # A profile that is turned off may be so because its other ports use link pause.
        if (name := self._in_place("pfc")) and self._now.pfc_priorities:
            self._draft.stage(
                {("qos", "pfc", name): profile}, Impact.BRIEF_LOSS, shared=f"Edit the PFC profile {name}"
            )
            return {}
        return {path: self._define("pfc", profile)}

    def _plan_watchdog(self) -> None:
        now, release = self._now, self._switch.release
        if release and release < (5, 6):
            self._draft.limit(self._port, "watchdog", "The PFC watchdog needs Cumulus Linux 5.6 or later.")
        elif self._wanted.watchdog and not now.pfc_priorities and now.pause == "off":
            self._draft.limit(self._port, "watchdog", "The watchdog needs PFC or link pause on the port.")
        else:
            self._draft.stage(
                {(*self._qos, "pfc-watchdog"): {"state": "enable"} if self._wanted.watchdog else None}
            )

    def _plan_marking(self) -> None:
        wanted, profile = self._wanted, self._copy("mapping")
        by_dscp = wanted.trust == "dscp"
        if self._wrong("trust"):
            profile["trust"] = "l3" if by_dscp else "l2"
        marking, width = ("dscp", 8) if by_dscp else ("pcp", 1)
        for value, priority in (
            classes.wanted_dscp(wanted, self._now) if by_dscp else wanted.pcp_map or {}
        ).items():
            if at(profile, marking, value).get("switch-priority", str(value // width)) != str(priority):
                profile.setdefault(marking, {})[str(value)] = {"switch-priority": str(priority)}
        self._use("mapping", profile)

    def _plan_shares(self) -> None:
        now, profile = self._now, self._copy("egress-scheduler")
        queues, table = profiles.queue_map(self._tree), at(profile, "traffic-class")
        cnp = classes.cnp_priority(self._wanted, now)
        strict = set() if cnp is None else {queues[cnp]}
        weighted = {
            each: share
            for each, share in (known(now.ets_percent) or {}).items()
            if queues[each] not in strict
        }
        target = target_shares(self._wanted.ets_percent or {}, now.replace(ets_percent=weighted))
        table = {queue: entry for queue, entry in table.items() if entry.get("mode") == "strict"}
        table |= {str(queue): {"mode": "strict"} for queue in strict if str(queue) not in table}
        table |= {
            str(queues[each]): {"mode": "dwrr", "bw-percent": str(share)} for each, share in target.items()
        }
        self._use("egress-scheduler", profile | {"traffic-class": table})

    def _plan_ecn(self) -> None:
        profile, queues = self._copy("congestion-control"), profiles.queue_map(self._tree)
        for priority, ecn in (self._wanted.ecn or {}).items():
            entry = profile.setdefault("traffic-class", {}).setdefault(str(queues[priority]), {})
            values = {
                "min-threshold": ecn.min_bytes,
                "max-threshold": ecn.max_bytes,
                "probability": ecn.probability_percent,
            }
            entry |= {"ecn": "enable"} | {
                key: str(value) for key, value in values.items() if value is not None
            }
        self._use("congestion-control", profile)


def _buffer_sizes(profile: Tree, headroom: int) -> dict[str, str]:
    """The fields that leave at least `headroom` above the pause threshold. Those already set stay or grow."""
    sizes: dict[str, str] = {}
    if "xoff-threshold" in profile:
        xoff = number(profile["xoff-threshold"])
    else:
        xon = number(profile.get("xon-threshold", _XON_BYTES))
        xoff = max(_XOFF_BYTES, xon + _XON_BYTES)
        sizes = {"xoff-threshold": str(xoff), "xon-threshold": str(xon)}
    return sizes | {"port-buffer": str(max(number(profile.get("port-buffer", 0)), xoff + headroom))}
