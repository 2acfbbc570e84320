"""What an applied configuration does to frames, and which ones NVUE refuses to apply."""

from collections.abc import Iterator
from typing import Any

from lab.shell_switch import Tree
from lab.wire import PortView

_PROFILE_KINDS = ("pfc", "link-pause", "mapping", "egress-scheduler", "congestion-control")


def at(tree: Tree, *path: object) -> Any:
    for key in path:
        tree = tree.get(str(key), {})
    return tree


def bond_of(tree: Tree, port: str) -> str | None:
    return next(
        (name for name, each in tree["interface"].items() if port in at(each, "bond", "member")), None
    )


def _bound(tree: Tree, port: str, kind: str) -> str:
    return at(tree, "interface", port, "qos", kind, "profile") or "default-global"


def _profile(tree: Tree, port: str, kind: str) -> Any:
    return at(tree, "qos", kind, _bound(tree, port, kind))


def _roce_mode(tree: Tree, port: str, kind: str) -> str:
    """The RoCE mode, which shapes the global profiles alone."""
    return at(tree, "qos", "roce", "mode") or "" if _bound(tree, port, kind) == "default-global" else ""


def _both_ways(profile: Tree) -> bool:
    return "disable" not in (profile.get("rx"), profile.get("tx"))


def pfc(tree: Tree, port: str) -> frozenset[int]:
    profile = _profile(tree, port, "pfc")
    listed = profile.get("switch-priority") or ["3"] * _roce_mode(tree, port, "pfc").startswith("lossless")
    return frozenset(map(int, listed if _both_ways(profile) else ()))


def pauses(tree: Tree, port: str) -> bool:
    profile = _profile(tree, port, "link-pause")
    return bool(profile) and _both_ways(profile)


def traffic_class(tree: Tree, priority: int) -> int:
    chosen = at(tree, "qos", "egress-queue-mapping", "default-global", "switch-priority", priority)
    folded = at(tree, "qos", "roce") and priority not in (3, 6)
    return int(chosen.get("traffic-class", 0 if folded else priority))


def buffers(tree: Tree) -> list[object]:
    """The settings that make switchd carve the shared buffer again."""
    return [at(tree, "qos", key) for key in ("roce", "traffic-pool", "egress-queue-mapping")]


def view(tree: Tree, port: str) -> PortView:
    own, holder = at(tree, "interface", port), at(tree, "interface", bond_of(tree, port) or port)
    tagged: set[int] = set()
    untagged = None
    for name, joined in at(holder, "bridge", "domain").items():
        bridge = at(tree, "bridge", "domain", name)
        untagged = joined.get("access", joined.get("untagged", bridge.get("untagged", 1)))
        if "access" not in joined:
            tagged = set(map(int, joined.get("vlan") or bridge.get("vlan", ()))) - {untagged}

    mapping = _profile(tree, port, "mapping")
    trust = mapping.get("trust", "both" if _roce_mode(tree, port, "mapping") else "l2")

    def landing(marking: str, count: int, trusted: str) -> dict[int, int]:
        values = range(count if trust in (trusted, "both") else 0)
        return {each: at(mapping, marking, each).get("switch-priority", each * 8 // count) for each in values}

    marking = {"0": True} if _bound(tree, port, "congestion-control") == "default-global" else {}
    marking["3"] = bool(_roce_mode(tree, port, "congestion-control"))
    for queue, entry in at(_profile(tree, port, "congestion-control"), "traffic-class").items():
        marking[queue] = entry.get("ecn") != "disable"
    pooled = len(at(tree, "qos", "traffic-pool")) > 1 or "lossless" in at(tree, "qos", "roce", "mode")
    return PortView(
        enabled=bool(own) and "down" not in at(own, "link", "state"),
        mtu=int(at(holder, "link", "mtu") or 9216),
        tagged_vlans=frozenset(tagged),
        untagged_vlan=untagged if isinstance(untagged, int) else None,
        dscp_map=landing("dscp", 64, "l3"),
        pcp_map=landing("pcp", 8, "l2"),
        pfc=pfc(tree, port) if pooled else frozenset(),
        global_pause=pooled and pauses(tree, port),
        ecn=frozenset(each for each in range(8) if marking.get(str(traffic_class(tree, each)))),
        watchdog=at(own, "qos", "pfc-watchdog", "state") == "enable",
    )


def flaws(tree: Tree) -> Iterator[str]:
    """The rules are NVIDIA's, and the words the lab's."""
    if sum(pool.get("memory-percent", 0) for pool in at(tree, "qos", "traffic-pool").values()) > 100:
        yield "Traffic pools take more than 100% of the memory"
    for name, profile in at(tree, "qos", "egress-scheduler").items():
        classes = at(profile, "traffic-class").values()
        if sum(each.get("bw-percent", 0) for each in classes if each.get("mode") != "strict") > 100:
            yield f"The bandwidth in {name} totals more than 100%"
    for port, content in tree["interface"].items():
        for kind in _PROFILE_KINDS:
            if _bound(tree, port, kind) not in ("default-global", *at(tree, "qos", kind)):
                yield f"{port} uses a {kind} profile that does not exist"
        if pfc(tree, port) and pauses(tree, port):
            yield f"{port} has both link pause and PFC"
        watchable = content.get("type") == "swp" and (pfc(tree, port) or pauses(tree, port))
        if at(content, "qos", "pfc-watchdog", "state") == "enable" and not watchable:
            yield f"The PFC watchdog on {port} needs a physical port with PFC or link pause"
        if "bridge" in content and (bond_of(tree, port) or at(content, "ip", "address")):
            yield f"{port} is a bond member or has an address, so it cannot join a bridge"
        for name, joined in at(content, "bridge", "domain").items():
            if joined.get("vlan", {}).keys() - at(tree, "bridge", "domain", name, "vlan").keys():
                yield f"{port} carries a VLAN that {name} does not"
