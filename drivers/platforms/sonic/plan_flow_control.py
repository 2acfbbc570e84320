"""Plans PFC with the buffers that make it lossless, and the watchdog."""

from collections.abc import Iterable

from drivers.config_text import expand_numbers
from drivers.platforms.sonic import writes
from drivers.platforms.sonic.port_planner import PortPlanner
from drivers.platforms.sonic.switch import COMPUTED
from drivers.platforms.sonic.tables import by_index, spans
from drivers.replies import whole_number
from drivers.shell_switch.draft import command
from drivers.shell_switch.switch import at
from lossless.steps import Edit, Impact
from lossless.wording import ranges

_WATCHDOG_MILLISECONDS = 400
_EGRESS_LOSSLESS = "egress_lossless_profile"


def _listed(priorities: Iterable[int]) -> str:
    return ",".join(map(str, sorted(priorities)))


class FlowControlPlanner(PortPlanner):
    def plan(self) -> None:
        wanted, port = self.wanted, self.port
        if wanted.pause not in (None, "off"):
            self.draft.limit(port, "pause", "SONiC has no setting for global pause. Use a profile with PFC.")
        if wanted.sends_dcbx is not None:
            self.draft.limit(port, "sends_dcbx", "SONiC does not speak DCBX. Set the hosts statically.")
        if wanted.pfc_priorities is not None:
            self._plan_pfc(frozenset(wanted.pfc_priorities))
        if wanted.watchdog:
            self._plan_watchdog()

    def _plan_pfc(self, target: frozenset[int]) -> None:
        port, switch = self.port, self.switch
        differs = "pfc_priorities" in self.draft.wrong(port, self.wanted)
        if obstacle := self._obstacle(target):
            self.draft.limit(port, "pfc_priorities", obstacle)
            return
        queues = switch.queues(port)
        if target and differs and switch.settings(port).watchdog:
            self._watch(target)
        for priority in sorted(target):
            queue = by_index(self.tree, "BUFFER_QUEUE", port).get(queues[priority], {})
            lossy = "lossy" in queue.get("profile", "")
            if lossy and at(self.tree, "BUFFER_PROFILE", _EGRESS_LOSSLESS):
                self.put_on_queue(
                    "BUFFER_QUEUE", queues[priority], "profile", _EGRESS_LOSSLESS, Impact.BRIEF_LOSS
                )
        self.remap("pfc_to_queue_map", {priority: queues[priority] for priority in target})
        if differs:
            self._set_priorities(target)
        for group in sorted(target - switch.lossless_groups(port).keys()):
            self._add_headroom(group)
        self.remap("tc_to_pg_map", {priority: priority for priority in target})

    @property
    def _reclaimed(self) -> bool:
        """On NVIDIA's chips a port that is shut down has no headroom, and gets it when it is enabled."""
        platform = self.switch.metadata.get("platform", "")
        shut = self.switch.row(self.port).get("admin_status") != "up"
        return shut and not self.switch.dynamic_buffers and ("mlnx" in platform or "nvidia" in platform)

    def _derived_profile(self) -> str | None:
        """The profile that the traditional model gives the port, if the switch is known to have one."""
        name = f"pg_lossless_{self.switch.row(self.port).get('speed')}_{self.switch.cable(self.port)}_profile"
        return name if not self.switch.dynamic_buffers and name in at(self.tree, "BUFFER_PROFILE") else None

    def _obstacle(self, target: frozenset[int]) -> str | None:
        """PFC without headroom pauses and still drops, so it is not turned on."""
        lacking = target - self.switch.lossless_groups(self.port).keys()
        if not lacking or self._reclaimed:
            return None
        if "BUFFER_POOL" not in self.tree:
            return (
                "The switch has no buffer pools. `sudo config qos reload` makes them, but first wipes "
                "every QoS table, so Dropless leaves that to you."
            )
        if in_use := lacking & spans(self.tree, "BUFFER_PG", self.port).keys():
            return f"Priority group {min(in_use)} has a lossy buffer profile. Remove it from BUFFER_PG."
        if self.switch.cable(self.port) in ("", "0m"):
            return "The port has no cable length, so SONiC gives it no headroom. Add it to CABLE_LENGTH."
        if not self.switch.dynamic_buffers and not self._derived_profile():
            return (
                "The switch has no lossless buffer profile for this port's speed and cable length. Check "
                "that its pg_profile_lookup.ini lists them, and turn PFC on by hand on one such port."
            )
        return None

    def _set_priorities(self, target: frozenset[int]) -> None:
        """The traditional model answers with a group for each run of priorities, which undo has to take back."""
        bindings = writes.updated(self.tree, self.bindings, {"pfc_enable": _listed(target)})
        edit, outcome = writes.replacing(self.tree, bindings)
        profile = None if self._reclaimed else self._derived_profile()
        if profile and target:
            present = at(self.tree, "BUFFER_PG", self.port)
            runs = [run for run in ranges(target).split(",") if present.get(run) != {"profile": profile}]
            touched = expand_numbers(",".join(runs), 7)
            # Deleting a key clears its groups in the ASIC, so the keys that it overlapped are written afresh.
            overlapped = [span for span in present if expand_numbers(span, 63) & touched]
            undo = [
                *edit.undo,
                *(
                    writes.redis("DEL", ("BUFFER_PG", self.port, span))
                    for span in sorted({*runs, *overlapped})
                ),
                *(
                    writes.redis(
                        "HSET",
                        ("BUFFER_PG", self.port, span),
                        "profile",
                        present[span].get("profile", COMPUTED),
                    )
                    for span in sorted(overlapped)
                ),
            ]
            edit = edit.replace(undo=(" && ".join(undo),))
            outcome = {**outcome, **{("BUFFER_PG", self.port, run): {"profile": profile} for run in runs}}
        self.draft.write(edit, outcome, Impact.BRIEF_LOSS)

    def _add_headroom(self, group: int) -> None:
        path = ("BUFFER_PG", self.port, str(group))
        if self.switch.dynamic_buffers:
            stem = ("sudo", "config", "interface", "buffer", "priority-group", "lossless")
            do, undo = (command(*stem, verb, self.port, group) for verb in ("add", "remove"))
            self.draft.write(Edit(do=(do,), undo=(undo,)), {path: {"profile": COMPUTED}}, Impact.BRIEF_LOSS)
        elif not self._reclaimed:
            self.put(path, {"profile": self._derived_profile()}, Impact.BRIEF_LOSS)

    def _plan_watchdog(self) -> None:
        port = self.port
        paused = self.switch.priorities(port, "pfc_enable")
        if not paused:
            self.draft.limit(port, "watchdog", "The watchdog needs PFC on the port.")
            return
        self._watch(paused)
        if port not in at(self.tree, "PFC_WD"):
            interval = whole_number(at(self.tree, "PFC_WD", "GLOBAL", "POLL_INTERVAL")) or 0
            time = str(max(_WATCHDOG_MILLISECONDS, interval))
            start = command(
                "sudo", "config", "pfcwd", "start", "--action", "drop", "--restoration-time", time, port, time
            )
            # `config pfcwd stop` would stop it on every port.
            edit = Edit(do=(start,), undo=(command("sudo", "pfcwd", "stop", port),))
            row = {"action": "drop", "detection_time": time, "restoration_time": time}
            self.draft.write(edit, {("PFC_WD", port): row})

    def _watch(self, priorities: frozenset[int]) -> None:
        """The watchdog reads its priorities when it starts, so a running one is stopped around the edit."""
        watched, key = self.switch.watched(self.port), ("PFC_WD", self.port)
        if not priorities <= watched:
            listed = writes.updated(
                self.tree, self.bindings, {"pfcwd_sw_enable": _listed(watched | priorities)}
            )
            self.draft.write(*writes.replacing(self.tree, (key, {}), listed, (key, at(self.tree, *key))))
