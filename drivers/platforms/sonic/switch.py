"""Resolves CONFIG_DB into each port's settings. A priority is what SONiC calls a traffic class."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Self

from drivers.config_text import expand_numbers
from drivers.platforms.sonic.tables import MAPS, by_index, follow, referent
from drivers.replies import mac_address, whole_number
from drivers.shell_switch.switch import Fields, Switch, Tree, addresses, at, number
from lossless.state import Address, Ecn, Port

DEFAULT_MTU = 9100
# In the dynamic buffer model, this stands for a lossless profile that the switch works out.
COMPUTED = "NULL"
_MARKS_GREEN = ("ecn_all", "ecn_green", "ecn_green_yellow", "ecn_green_red")


def _vlan_id(name: str) -> int:
    return number(name.removeprefix("Vlan"), 1, 4094)


def _vlan_ids(names: Iterable[str]) -> dict[str, int]:
    found = {name: whole_number(name.removeprefix("Vlan")) for name in names}
    return {name: vlan for name, vlan in found.items() if vlan and vlan <= 4094}


class SonicSwitch(Switch):
    platform = "sonic"

    @classmethod
    def of(cls, tree: Tree) -> Self:
        """A template such as qos.json has no PORT table, and names its ports only in passing."""
        ports = tree.get("PORT") or {*at(tree, "PORT_QOS_MAP"), *at(tree, "BUFFER_PG")} - {"global"}
        return cls(tree, ports, {lag: at(tree, "PORTCHANNEL_MEMBER", lag) for lag in at(tree, "PORTCHANNEL")})

    def link_readers(self) -> Mapping[str, Callable[[str], Fields]]:
        return {"an MTU": self._mtu, "a VLAN": self._vlans} if "PORT" in self.tree else {}

    def qos_readers(self) -> Mapping[str, Callable[[str], Fields]]:
        if not self.tree.keys() & {"PORT", "PORT_QOS_MAP"}:
            return {}
        return {
            "a PFC setting": self._flow_control,
            "a marking map": self._marking,
            "a scheduler": self._scheduling,
            "a WRED profile": self._ecn,
            "a buffer profile": self._headroom,
        }

    @property
    def metadata(self) -> dict[str, str]:
        return dict(at(self.tree, "DEVICE_METADATA", "localhost"))

    @property
    def dynamic_buffers(self) -> bool:
        return self.metadata.get("buffer_model") == "dynamic"

    def table_of(self, port: str) -> str:
        return "PORTCHANNEL" if port in self.members else "PORT"

    def row(self, port: str) -> dict[str, str]:
        return dict(at(self.tree, self.table_of(port), port))

    def bound(self, port: str) -> dict[str, str]:
        return dict(at(self.tree, "PORT_QOS_MAP", port))

    def numbers(self, port: str, field: str) -> dict[int, int]:
        entries = follow(self.tree, MAPS[field], self.bound(port).get(field))
        highest = 63 if field == "dscp_to_tc_map" else 15
        return {number(key, 0, highest): number(value, 0, 63) for key, value in entries.items()}

    def priorities(self, port: str, field: str) -> frozenset[int]:
        return expand_numbers(self.bound(port).get(field, ""), 7)

    def watched(self, port: str) -> frozenset[int]:
        """Releases with bracketed references have no list of their own, and watch what they pause."""
        bound = self.bound(port)
        old = "pfcwd_sw_enable" not in bound and any(referent(each) != each for each in bound.values())
        return self.priorities(port, "pfc_enable" if old else "pfcwd_sw_enable")

    def queues(self, port: str) -> dict[int, int]:
        table = self.numbers(port, "tc_to_queue_map")
        return {priority: table.get(priority, 0) for priority in range(8)}

    def schedulers(self, port: str) -> dict[int, dict[str, str]]:
        rows = by_index(self.tree, "QUEUE", port).items()
        return {
            queue: follow(self.tree, "SCHEDULER", row["scheduler"])
            for queue, row in rows
            if row.get("scheduler")
        }

    def weights(self, port: str) -> dict[int, int]:
        rows = self.schedulers(port).items()
        return {
            queue: number(row.get("weight", 1), 1, 255) for queue, row in rows if row.get("type") != "STRICT"
        }

    def lossless_groups(self, port: str) -> dict[int, int | None]:
        """Each priority group that has headroom, to its bytes, or to None where the switch works them out."""
        found: dict[int, int | None] = {}
        for group, row in by_index(self.tree, "BUFFER_PG", port).items():
            computed = row.get("profile", COMPUTED) == COMPUTED
            profile = {} if computed else follow(self.tree, "BUFFER_PROFILE", row["profile"])
            if computed or profile.get("headroom_type") == "dynamic":
                found[group] = None
            elif "xoff" in profile:
                found[group] = number(profile["xoff"])
        return found

    def cable(self, port: str) -> str:
        return next((str(row[port]) for row in at(self.tree, "CABLE_LENGTH").values() if port in row), "")

    def _mtu(self, port: str) -> Fields:
        return {"mtu": number(self.row(port).get("mtu", DEFAULT_MTU), 68, 65_535)}

    def _vlans(self, port: str) -> Fields:
        joined = at(self.tree, "VLAN_MEMBER", port).items()
        modes = {
            _vlan_id(name): row.get("tagging_mode") for name, row in joined if name in at(self.tree, "VLAN")
        }
        return {
            "tagged_vlans": tuple(sorted(vlan for vlan, mode in modes.items() if mode == "tagged")),
            "untagged_vlan": next((vlan for vlan, mode in modes.items() if mode != "tagged"), 0),
        }

    def _flow_control(self, port: str) -> Fields:
        paused = self.priorities(port, "pfc_enable")
        return {
            "pfc_priorities": tuple(sorted(paused)),
            "watchdog": port in at(self.tree, "PFC_WD") and bool(paused) and paused <= self.watched(port),
            "pause": "unsupported",
            "sends_dcbx": "unsupported",
        }

    def _marking(self, port: str) -> Fields:
        """With both maps bound, an IP packet goes by its DSCP. With neither, by the switch's own map."""
        pcp = self.numbers(port, "dot1p_to_tc_map")
        dscp = self.numbers(port, "dscp_to_tc_map") or (
            {} if pcp else self.numbers("global", "dscp_to_tc_map")
        )
        return {
            "trust": "dscp" if dscp else "pcp" if pcp else "none",
            "pcp_map": {key: value for key, value in pcp.items() if key < 8 and 0 < value < 8},
            "dscp_map": {key: value for key, value in dscp.items() if 0 < value < 8},
        }

    def _scheduling(self, port: str) -> Fields:
        queues, weights = self.queues(port), self.weights(port)
        strict, total = self.schedulers(port).keys() - weights.keys(), sum(weights.values())
        return {
            "queue_map": queues,
            "strict_priorities": tuple(each for each, queue in queues.items() if queue in strict),
            "ets_percent": {
                each: round(100 * weights[queue] / total)
                for each, queue in queues.items()
                if queue in weights
            },
        }

    def _ecn(self, port: str) -> Fields:
        rows, found = by_index(self.tree, "QUEUE", port), {}
        for priority, queue in self.queues(port).items():
            profile = follow(self.tree, "WRED_PROFILE", rows.get(queue, {}).get("wred_profile"))
            if profile.get("ecn") in _MARKS_GREEN:
                found[priority] = Ecn(
                    min_bytes=whole_number(profile.get("green_min_threshold")),
                    max_bytes=whole_number(profile.get("green_max_threshold")),
                    probability_percent=whole_number(profile.get("green_drop_probability", 100)),
                )
        return {"ecn": found}

    def _headroom(self, port: str) -> Fields:
        """The least among the paused priorities: 0 if one reaches a group that has none."""
        if self.row(port).get("admin_status") != "up":
            return {}
        groups, sizes = self.numbers(port, "tc_to_pg_map"), self.lossless_groups(port)
        found = [sizes.get(groups.get(each, 0), 0) for each in self.priorities(port, "pfc_enable")]
        return {"headroom_bytes": min((size for size in found if size is not None), default=None)}

    @cached_property
    def _lanes_in_cage(self) -> Counter[str]:
        return Counter(row["index"] for row in at(self.tree, "PORT").values() if "index" in row)

    @cached_property
    def _subinterfaces(self) -> dict[str, list[Address]]:
        found: dict[str, list[Address]] = {}
        for name, rows in at(self.tree, "VLAN_SUB_INTERFACE").items():
            parent, _, suffix = name.partition(".")
            found.setdefault(parent, []).extend(
                addresses(rows, whole_number(at(rows, "").get("vlan", suffix)))
            )
        return found

    def describe(self, port: str) -> Fields:
        row, lag = self.row(port), port in self.members
        routed = at(self.tree, "PORTCHANNEL_INTERFACE" if lag else "INTERFACE", port)
        return {
            "aliases": (row["alias"],) if row.get("alias") else (),
            "description": row.get("description", ""),
            "enabled": row.get("admin_status") == "up" if row else None,
            "speed_mbps": whole_number(row.get("speed")),
            "fec": row.get("fec"),
            "cable_metres": whole_number(self.cable(port).removesuffix("m")),
            "breakout_of": f"Port {row['index']}" if self._lanes_in_cage[row.get("index", "")] > 1 else None,
            "mlag_id": whole_number(port.removeprefix("PortChannel"))
            if at(self.tree, "MCLAG_INTERFACE", port)
            else None,
            "peer_link": any(
                each.get("peer_link") == port for each in at(self.tree, "MCLAG_DOMAIN").values()
            ),
            "routed": bool(routed) or port in self._subinterfaces,
            "addresses": (*addresses(routed), *self._subinterfaces.get(port, ())),
        }

    def identity(self) -> Fields:
        return {
            "hostname": self.metadata.get("hostname"),
            "model": self.metadata.get("hwsku"),
            "chassis_id": mac_address(self.metadata.get("mac")),
            "vlans": tuple(_vlan_ids(at(self.tree, "VLAN")).values()) if "PORT" in self.tree else None,
            "gateways": tuple(self._gateways()),
            "mlag_domain": next(iter(at(self.tree, "MCLAG_DOMAIN")), None),
        }

    def management_ports(self) -> Iterator[Port]:
        for name, rows in at(self.tree, "MGMT_INTERFACE").items():
            yield Port(
                name=name, kind="management", carries_management=True, addresses=tuple(addresses(rows))
            )

    def management_gateways(self) -> Iterator[Address]:
        return self._gateways("mgmt")

    def _gateways(self, vrf: str | None = None) -> Iterator[Address]:
        interfaces = at(self.tree, "VLAN_INTERFACE")
        for name, vlan in _vlan_ids(interfaces).items():
            if vrf in (None, at(interfaces, name, "", "vrf_name")):
                yield from addresses(interfaces[name], vlan)
