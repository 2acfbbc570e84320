"""Starting configurations: a bridged switch, one at random, and one ready for storage."""

import random
from collections.abc import Iterator

from lab.platforms.cumulus.forwarding import at, bond_of
from lab.shell_switch import Tree
from lab.wire import Lossless, StoragePort

# Made up, so that a test can look for them where they must not be.
SECRETS = ("$6$LabSalt$n0tARealHashCumu1us", "lab-cumu1us-community")


def factory(hostname: str, count: int) -> Tree:
    """The last cage is split in two."""
    cage = f"swp{count - 1}"
    return {
        "bridge": {"domain": {"br_default": {"vlan": {"1": {}}}}},
        "interface": {
            "eth0": {"type": "eth", "ip": {"address": {"127.0.0.1/8": {}}, "vrf": "mgmt"}},
            f"swp1-{count - 2},{cage}s0-1": {"type": "swp", "bridge": {"domain": {"br_default": {}}}},
            cage: {"type": "swp", "link": {"breakout": {"2x": {}}}},
        },
        "service": {"snmp-server": {"readonly-community": {SECRETS[1]: {"access": {"any": {}}}}}},
        "system": {"hostname": hostname, "aaa": {"user": {"cumulus": {"hashed-password": SECRETS[0]}}}},
    }


def storage_lines(tree: Tree, port: str, storage: StoragePort) -> Iterator[str]:
    holder = f"interface {bond_of(tree, port) or port}"
    bridge = f"{holder} bridge domain br_default"
    yield f"set bridge domain br_default vlan {storage.vlan}"
    yield f"set {holder} link mtu {9216 if storage.mtu > 1500 else 1500}"
    if storage.tagged:
        yield from (f"unset {bridge} access", f"unset {bridge} untagged", f"set {bridge} vlan {storage.vlan}")
    else:
        yield from (f"unset {bridge}", f"set {bridge} access {storage.vlan}")
    if storage.lossless:
        yield from _lossless_lines(tree, port, storage.lossless, "storage")


def _pool_lines(tree: Tree) -> Iterator[str]:
    if not at(tree, "qos", "roce"):
        yield from (
            f"set qos traffic-pool default-{kind} memory-percent 50" for kind in ("lossy", "lossless")
        )


def _lossless_lines(tree: Tree, port: str, design: Lossless, name: str) -> Iterator[str]:
    kinds = ["pfc", "mapping", "egress-scheduler", *["congestion-control"] * bool(design.ecn)]
    yield from _pool_lines(tree)
    yield f"unset interface {port} qos"
    for kind in kinds:
        yield from (f"unset qos {kind} {name}", f"set interface {port} qos {kind} profile {name}")
    yield f"set qos pfc {name} switch-priority {design.priority}"
    yield f"set qos mapping {name} trust {'l3' if design.marking == 'dscp' else 'l2'}"
    if design.marking == "dscp":
        yield f"set qos mapping {name} dscp {design.dscp} switch-priority {design.priority}"
    shares = {design.priority: design.share_percent}
    if design.cluster_priority is not None:
        shares[design.cluster_priority] = design.cluster_percent
    scheduler = f"set qos egress-scheduler {name} traffic-class"
    yield f"{scheduler} 6 mode strict"
    for each, percent in (shares | {0: 100 - sum(shares.values())}).items():
        yield from (f"{scheduler} {each} mode dwrr", f"{scheduler} {each} bw-percent {percent}")
        if at(tree, "qos", "roce"):
            yield f"set qos egress-queue-mapping default-global switch-priority {each} traffic-class {each}"
    if design.ecn:
        low, high, percent = design.ecn
        for setting in (
            f"min-threshold {low * 1024}",
            f"max-threshold {high * 1024}",
            f"probability {percent}",
        ):
            yield f"set qos congestion-control {name} traffic-class {design.priority} {setting}"
    if design.watchdog:
        yield f"set interface {port} qos pfc-watchdog state enable"


def random_lines(tree: Tree, ports: list[str], chance: random.Random) -> Iterator[str]:
    """Lines to run as they are yielded, since each depends on the configuration so far."""
    style = chance.choice(("plain", "roce", "roce", "profiles"))
    old = Lossless(
        priority=chance.choice((3, 4, 5)),
        share_percent=chance.choice((20, 50, 70)),
        marking=chance.choice(("pcp", "dscp")),
        cluster_priority=chance.choice((None, 7)),
        ecn=chance.choice((None, (300, 300, 7))),
        watchdog=chance.random() < 0.5,
    )
    if style == "roce" and not at(tree, "qos"):
        yield f"set qos roce mode {chance.choice(('lossless', 'lossless', 'lossy'))}"
    if chance.random() < 0.5 and not bond_of(tree, ports[4]):
        yield from (f"unset interface {port} bridge" for port in ports[4:6])
        for setting in ("type bond", f"bond member {ports[4]},{ports[5]}", "bridge domain br_default"):
            yield f"set interface bond1 {setting}"
    for port in ports[:6]:
        if chance.random() < 0.6:
            tenant = StoragePort(
                vlan=chance.choice((200, 210, 711)),
                tagged=chance.random() < 0.5,
                mtu=chance.choice((1500, 9000)),
            )
            yield from storage_lines(tree, port, tenant)
        if style != "plain" and chance.random() < 0.3:
            yield from _lossless_lines(tree, port, old, "old")
        elif style == "profiles" and not at(tree, "qos", "roce") and chance.random() < 0.4:
            yield from _pool_lines(tree)
            yield from (f"unset interface {port} qos", "set qos link-pause legacy tx enable")
            yield f"set interface {port} qos link-pause profile legacy"
