"""Resolves NVUE's tree into each port's settings. A priority is what NVIDIA calls a switch priority."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Self

from drivers.platforms.cumulus import profiles
from drivers.platforms.cumulus.profiles import ECN_DEFAULTS, GLOBAL, is_on
from drivers.platforms.cumulus.tree import MOST_ENTRIES
from drivers.replies import whole_number
from drivers.shell_switch.switch import Fields, Switch, Tree, addresses, at, number
from lossless.state import Address, Ecn, Port

DEFAULT_MTU = 9216
_ENTRIES_PER_PORT = 40
SWITCH_PORT = re.compile(r"(swp[0-9]{1,6})(s[0-9]{1,2})?")
# With `both`, an IP packet goes by its DSCP alone, and storage traffic is IP.
_TRUST = {"l2": "pcp", "l3": "dscp", "both": "dscp", "port": "none"}
_PAUSE = {(True, True): "both", (True, False): "receive", (False, True): "send", (False, False): "off"}
_SPEED = re.compile(r"([0-9]{1,6})([MG])")


def speed_mbps(text: object) -> int | None:
    found = _SPEED.fullmatch(str(text))
    return int(found[1]) * (1000 if found[2] == "G" else 1) if found else None


def _directions(profile: Tree) -> tuple[bool, bool]:
    return is_on(profile.get("rx", "enable")), is_on(profile.get("tx", "enable"))


def _addresses(interface: Tree, vlan: int | None = None) -> Iterator[Address]:
    for family in ("ip", "ipv4", "ipv6"):
        yield from addresses(at(interface, family, "address"), vlan)


class CumulusSwitch(Switch):
    platform = "cumulus"
    device_wide = ("queue_map",)

    @classmethod
    def of(cls, tree: Tree) -> Self:
        interfaces = at(tree, "interface")
        vlans = sum(len(at(bridge, "vlan")) for bridge in at(tree, "bridge", "domain").values())
        if len(interfaces) * max(vlans, _ENTRIES_PER_PORT) > MOST_ENTRIES:
            raise ValueError("it has more interfaces and VLANs than any switch")
        found = [match for name in interfaces if (match := SWITCH_PORT.fullmatch(name))]
        split = {match[1] for match in found if match[2]}
        bonds = {
            name: members for name, each in interfaces.items() if (members := at(each, "bond", "member"))
        }
        return cls(tree, {match[0] for match in found} - split, bonds)

    @property
    def release(self) -> tuple[int, ...] | None:
        found = re.search(r"([0-9]{1,3})\.([0-9]{1,3})", str(at(self.tree, "header", "version")))
        return (int(found[1]), int(found[2])) if found else None

    def link_readers(self) -> Mapping[str, Callable[[str], Fields]]:
        return {"an MTU": self._mtu, "a VLAN": self._vlans}

    def qos_readers(self) -> Mapping[str, Callable[[str], Fields]]:
        return {
            "a flow control setting": self._flow_control,
            "a mapping profile": self._marking,
            "a scheduler": self._scheduling,
            "a congestion control profile": self._ecn,
        }

    def bound(self, port: str, kind: str) -> str:
        own, bond = (
            at(self.tree, "interface", each, "qos", kind, "profile") for each in (port, self.lag_of.get(port))
        )
        return str(own or bond or GLOBAL)

    def profile(self, port: str, kind: str) -> Tree:
        return profiles.resolve(self.tree, kind, self.bound(port, kind))

    def bridge_of(self, port: str) -> str | None:
        return next(iter(at(self.tree, "interface", port, "bridge", "domain")), None)

    def _mtu(self, port: str) -> Fields:
        return {"mtu": number(at(self.tree, "interface", port, "link").get("mtu", DEFAULT_MTU), 552, 65_535)}

    def _vlans(self, port: str) -> Fields:
        """A bridge port with no list of its own carries all of the bridge's VLANs."""
        name = self.bridge_of(port)
        if name is None:
            return {"tagged_vlans": (), "untagged_vlan": 0}
        own, bridge = (
            at(self.tree, "interface", port, "bridge", "domain", name),
            at(self.tree, "bridge", "domain", name),
        )
        if access := own.get("access", "auto") != "auto" and number(own["access"], 1, 4094):
            return {"tagged_vlans": (), "untagged_vlan": access}
        native = own.get("untagged", "auto")
        native = bridge.get("untagged", "1") if native == "auto" else native
        untagged = 0 if native == "none" else number(native, 1, 4094)
        listed, defined = at(own, "vlan"), at(bridge, "vlan")
        carried = defined if not listed or "all" in listed else listed.keys() & defined.keys()
        return {
            "tagged_vlans": tuple(sorted({number(vlan, 1, 4094) for vlan in carried} - {untagged})),
            "untagged_vlan": untagged,
        }

    def _flow_control(self, port: str) -> Fields:
        """PFC in one direction only is not lossless, and counts as off."""
        pfc, pause, own = (
            self.profile(port, "pfc"),
            self.profile(port, "link-pause"),
            at(self.tree, "interface", port),
        )
        paused = at(pfc, "switch-priority") if all(_directions(pfc)) else ()
        watchdog = at(own, "qos").get("pfc-watchdog")
        fixed = paused and {"port-buffer", "xoff-threshold"} <= pfc.keys()
        return {
            "pfc_priorities": tuple(sorted(number(each, 0, 7) for each in paused)),
            "pause": _PAUSE[_directions(pause)] if pause else "off",
            "watchdog": watchdog is not None and is_on(watchdog.get("state", "enable")),
            "sends_dcbx": is_on(at(own, "lldp").get("dcbx-pfc-tlv", "off")),
            "headroom_bytes": max(0, number(pfc["port-buffer"]) - number(pfc["xoff-threshold"]))
            if fixed
            else None,
        }

    def _marking(self, port: str) -> Fields:
        profile = self.profile(port, "mapping")
        if (trust := profile.get("trust", "l2")) not in _TRUST:
            raise ValueError(f"the trust {trust[:20]!r} is unfamiliar")

        def table(marking: str, size: int) -> dict[int, int]:
            chosen = (
                at(profile, marking, each).get("switch-priority", each * 8 // size) for each in range(size)
            )
            return {each: priority for each, text in enumerate(chosen) if (priority := number(text, 0, 7))}

        return {
            "trust": _TRUST[trust],
            "pcp_map": table("pcp", 8) if trust in ("l2", "both") else {},
            "dscp_map": table("dscp", 64) if trust in ("l3", "both") else {},
        }

    def _scheduling(self, port: str) -> Fields:
        queues, classes = (
            profiles.queue_map(self.tree),
            at(self.profile(port, "egress-scheduler"), "traffic-class"),
        )
        strict = tuple(each for each, queue in queues.items() if at(classes, queue, "mode") == "strict")
        shares = profiles.shares(classes)
        return {
            "queue_map": queues,
            "strict_priorities": strict,
            "ets_percent": {
                each: shares.get(queue, 0) for each, queue in queues.items() if each not in strict
            },
        }

    def _ecn(self, port: str) -> Fields:
        """These are the applied thresholds. The operational ones are rounded, and would never match."""
        classes, found = at(self.profile(port, "congestion-control"), "traffic-class"), {}
        for priority, queue in profiles.queue_map(self.tree).items():
            entry = ECN_DEFAULTS | at(classes, queue)
            if str(queue) in classes and is_on(entry["ecn"]):
                found[priority] = Ecn(
                    min_bytes=number(entry["min-threshold"]),
                    max_bytes=number(entry["max-threshold"]),
                    probability_percent=number(entry["probability"], 0, 100),
                )
        return {"ecn": found}

    @cached_property
    def _routing(self) -> dict[str, list[Address]]:
        """The interfaces that route, by a subinterface or unnumbered BGP too, with their addresses."""
        vrfs = at(self.tree, "vrf").values()
        found: dict[str, list[Address]] = {
            name: [] for vrf in vrfs for name in at(vrf, "router", "bgp", "neighbor")
        }
        for name, interface in at(self.tree, "interface").items():
            parent, _, vlan = name.partition(".")
            if own := list(_addresses(interface, whole_number(vlan))):
                found.setdefault(parent, []).extend(own)
        return found

    def describe(self, port: str) -> Fields:
        own, lane = at(self.tree, "interface", port), SWITCH_PORT.fullmatch(port)
        link = at(own, "link")
        return {
            "description": own.get("description", ""),
            "enabled": link.get("state") != "down",
            "speed_mbps": speed_mbps(link.get("speed")),
            "fec": link.get("fec"),
            "breakout_of": lane[1] if lane and lane[2] else None,
            "mlag_id": whole_number(at(own, "bond", "mlag", "id")),
            "peer_link": own.get("type") == "peerlink" or port == "peerlink",
            "routed": port in self._routing and self.bridge_of(port) is None,
            "addresses": tuple(self._routing.get(port, ())),
        }

    def identity(self) -> Fields:
        header, bridges = at(self.tree, "header"), at(self.tree, "bridge", "domain").values()
        vlans = {whole_number(vlan) for bridge in bridges for vlan in at(bridge, "vlan")}
        return {
            "hostname": at(self.tree, "system").get("hostname"),
            "model": header.get("model"),
            "version": header.get("version", "").removeprefix("Cumulus Linux ") or None,
            "vlans": tuple(vlan for vlan in vlans if vlan and vlan <= 4094),
            "gateways": tuple(self._gateways()),
            "mlag_domain": at(self.tree, "mlag").get("mac-address"),
        }

    def management_ports(self) -> Iterator[Port]:
        if (eth0 := at(self.tree, "interface").get("eth0")) is not None:
            yield Port(
                name="eth0", kind="management", carries_management=True, addresses=tuple(_addresses(eth0))
            )

    def management_gateways(self) -> Iterator[Address]:
        return self._gateways("mgmt")

    def _gateways(self, vrf: str | None = None) -> Iterator[Address]:
        for name, interface in at(self.tree, "interface").items():
            is_svi = interface.get("type") == "svi" or name.startswith("vlan")
            if is_svi and (vrf is None or vrf in (interface.get("vrf"), at(interface, "ip", "vrf"))):
                yield from _addresses(
                    interface, whole_number(interface.get("vlan", name.removeprefix("vlan")))
                )
