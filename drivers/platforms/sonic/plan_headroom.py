"""Plans headroom, as the dynamic buffer model's override: a static profile on the priority group."""

import json
from zlib import crc32

from drivers.platforms.sonic.port_planner import PortPlanner
from drivers.platforms.sonic.switch import COMPUTED
from drivers.platforms.sonic.tables import by_index, follow
from drivers.shell_switch.draft import LARGEST_MTU
from drivers.shell_switch.switch import at, number
from lossless.steps import Impact
from lossless.values import known

# The `xon` that SONiC works out on Spectrum 1 to 3, which is their pipeline latency.
_SPECTRUM_XON_BYTES = 19 * 1024
_SPECTRUM_1_TO_3 = ("_msn2", "_msn3", "_msn4", "_sn2", "_sn3", "_sn4")
_POOL = "ingress_lossless_pool"


class HeadroomPlanner(PortPlanner):
    def plan(self) -> None:
        least, port = self.wanted.headroom_bytes, self.port
        if not least or (known(self.switch.settings(port).headroom_bytes) or 0) >= least:
            return
        mapped, sizes = self.switch.numbers(port, "tc_to_pg_map"), self.switch.lossless_groups(port)
        groups = {mapped.get(each, 0) for each in self.switch.priorities(port, "pfc_enable")}
        if not groups or groups - sizes.keys() or self.switch.row(port).get("admin_status") != "up":
            self._limit("Headroom needs a port that is enabled, with PFC and a lossless priority group.")
            return
        if not self.switch.dynamic_buffers:
            self._limit(
                "SONiC's traditional buffer model resets headroom from the port's speed and cable length. "
                "Give the port a longer one in CABLE_LENGTH."
            )
            return
        short = [group for group in sorted(groups) if (sizes[group] or 0) < least]
        rows = {group: self._profile(group, least) for group in short}
        if not all(rows.values()):
            self._limit(
                "The other thresholds of this port's computed buffer profile are not known. Bind a profile "
                "from `config buffer profile add` to its priority group, and Dropless will raise that."
            )
            return
        for group, row in rows.items():
            digest = crc32(json.dumps(row, sort_keys=True).encode())
            name = self.define("BUFFER_PROFILE", f"HEADROOM_{least}_{digest:08x}", row)
            self.put_on_queue("BUFFER_PG", group, "profile", name, Impact.BRIEF_LOSS)

    def _limit(self, reason: str) -> None:
        self.draft.limit(self.port, "headroom_bytes", reason)

    def _profile(self, group: int, xoff: int) -> dict[str, str]:
        """The group's profile with this `xoff`. Empty if its other fields are not known."""
        name = by_index(self.tree, "BUFFER_PG", self.port)[group].get("profile", COMPUTED)
        old = {} if name == COMPUTED else follow(self.tree, "BUFFER_PROFILE", name)
        if not old or old.get("headroom_type") == "dynamic":
            return self._in_place_of_computed(old, xoff)
        size, before = number(old.get("size", 0)), number(old["xoff"])
        # A size that leaves `xoff` out draws it from the shared headroom pool.
        reserves = size >= number(old.get("xon", 0)) + before
        return old | {"xoff": str(xoff), "size": str(size + xoff - before if reserves else size)}

    def _in_place_of_computed(self, old: dict[str, str], xoff: int) -> dict[str, str]:
        defaults = at(self.tree, "DEFAULT_LOSSLESS_BUFFER_PARAMETER").values()
        threshold = old.get("dynamic_th") or next((each.get("default_dynamic_th") for each in defaults), None)
        platform = self.switch.metadata.get("platform", "")
        spectrum = any(family in platform for family in _SPECTRUM_1_TO_3)
        if not threshold or not spectrum or _POOL not in at(self.tree, "BUFFER_POOL"):
            return {}
        # SONiC doubles `xon` on a port of eight lanes, and reserves one more frame.
        eight_lanes = self.switch.row(self.port).get("lanes", "").count(",") == 7
        xon = _SPECTRUM_XON_BYTES * (2 if eight_lanes else 1)
        spare = LARGEST_MTU if eight_lanes else 0
        sizes = {"xon": str(xon), "xoff": str(xoff), "size": str(xon + xoff + spare)}
        return {"pool": _POOL, **sizes, "dynamic_th": threshold}
