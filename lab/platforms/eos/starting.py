"""Starting configurations: from the factory, at random, and ready for storage."""

import random
from collections.abc import Iterator

from lab.platforms.eos.config import ALLOWED, DEFAULT_CLASSES, ECN, PFC, WATCHDOG, Config
from lab.wire import Lossless, StoragePort

# Made up, and in every factory configuration, so that a test can look for them where they must not be.
SECRETS = ("$6$LabSalt$n0tARealHashE0s9pQ", "lab-e0s-c0mmunity", "070E234F4A1B0A0419")
_CONTROL_CLASS = 7


def factory(hostname: str, ports: int) -> str:
    password, community, key = SECRETS
    lines = [
        "no aaa root",
        f"username admin privilege 15 role network-admin secret sha512 {password}",
        "transceiver qsfp default-mode 4x10G",
        "service routing protocols model multi-agent",
        f"hostname {hostname}",
        f"snmp-server community {community} ro",
        "spanning-tree mode mstp",
        f"tacacs-server key 7 {key}",
        *(f"interface Ethernet{number}" for number in range(1, ports + 1)),
        "interface Management1",
        "   ip address 127.0.0.1/8",
        "no ip routing",
    ]
    return "\n".join(lines)


def storage_lines(config: Config, port: str, storage: StoragePort, keyword: str) -> Iterator[str]:
    """Commands to run as they are yielded. A switched port takes jumbo frames with no setting."""
    logical = config.channel_of(port) or port
    yield from (f"vlan {storage.vlan}", f"interface {logical}", "switchport", "no shutdown", "no l2 mtu")
    if storage.tagged:
        trunk = config.interface(logical).value("switchport mode") == "trunk"
        yield from (f"{ALLOWED} {'add ' * trunk}{storage.vlan}", "switchport mode trunk")
        if config.carried_vlans(port)[0] == storage.vlan:
            yield "no switchport trunk native vlan"
    else:
        yield from ("no switchport mode", f"switchport access vlan {storage.vlan}")
    if design := storage.lossless:
        for name in {port, logical}:
            node = config.interface(name)
            node.discard(*(each for prefix in (keyword, PFC, f"no {PFC}") for each in node.find(prefix)))
            yield from (
                f"interface {name}",
                "default qos trust",
                "no flowcontrol send",
                "no flowcontrol receive",
            )
        yield from (f"no qos map cos 0,{design.priority}", "no qos map traffic-class 0-6")
        yield from profile_lines("STORAGE", design, keyword)
        yield from (f"interface {logical}", "service-profile STORAGE")
        yield from (f"interface {port}", "service-profile STORAGE")
        if design.ecn:
            yield from (f"{keyword} {DEFAULT_CLASSES[design.priority]}", "random-detect ecn count")


def profile_lines(name: str, design: Lossless, keyword: str) -> Iterator[str]:
    data = DEFAULT_CLASSES[design.priority]
    if design.marking == "dscp":
        yield f"qos map dscp {design.dscp} to traffic-class {data}"
        yield f"qos map dscp {design.cnp_dscp} to traffic-class 6"
    if design.watchdog:
        yield from (f"{WATCHDOG} default timeout 0.2", f"{WATCHDOG} action drop")
    yield from (f"no qos profile {name}", f"qos profile {name}")
    yield from _qos_lines(design, keyword)


def _qos_lines(design: Lossless, keyword: str) -> Iterator[str]:
    data = DEFAULT_CLASSES[design.priority]
    shares = {data: design.share_percent}
    if design.cluster_priority is not None and design.cluster_priority != _CONTROL_CLASS:
        shares[DEFAULT_CLASSES[design.cluster_priority]] = design.cluster_percent
    shares[DEFAULT_CLASSES[0]] = 100 - sum(shares.values())
    yield f"qos trust {'dscp' if design.marking == 'dscp' else 'cos'}"
    yield from (f"{PFC} on", f"{PFC} priority {design.priority} no-drop")
    for queue, percent in sorted(shares.items()):
        yield from (f"{keyword} {queue}", "no priority", f"bandwidth percent {percent}")
        if design.ecn and queue == data:
            low, high, mark = design.ecn
            yield f"{ECN} {low} kbytes maximum-threshold {high} kbytes max-mark-probability {mark} weight 0"


def _random_design(chance: random.Random) -> Lossless:
    return Lossless(
        priority=chance.choice((3, 4, 5)),
        share_percent=chance.randrange(20, 80, 10),
        marking="dscp" if chance.random() < 0.5 else "pcp",
        cluster_priority=chance.choice((None, None, 2, 6)),
        ecn=(200, 800, 20) if chance.random() < 0.5 else None,
        watchdog=chance.random() < 0.3,
    )


def random_lines(config: Config, chance: random.Random, keyword: str) -> Iterator[str]:
    free = [port for port in config.ethernets() if not config.channel_of(port) and not config.is_routed(port)]
    first, second = chance.sample(range(200, 260), 2)
    yield from (f"vlan {first}", "name tenants", f"vlan {second}")
    yield from profile_lines("SHARED", _random_design(chance), keyword)
    maps = ("dscp 26,40 to traffic-class 2", "dscp 48 to traffic-class 1", "cos 3 to traffic-class 1")
    for line in (*maps, "traffic-class 4 to tx-queue 1"):
        yield from [f"qos map {line}"] if chance.random() < 0.25 else ()
    for index, port in enumerate(free[:8]):
        yield from profile_lines(f"OWN{index}", _random_design(chance), keyword) if index % 2 else ()
        yield f"interface {port}"
        for lines in (
            [f"description cabinet {chance.randrange(1, 40)}", "spanning-tree portfast"],
            [f"switchport access vlan {first}"],
            ["switchport mode trunk", f"{ALLOWED} {first},{second}"],
            ["flowcontrol receive on", f"flowcontrol send {chance.choice(('on', 'off'))}"],
            [f"service-profile {f'OWN{index}' if index % 2 else 'SHARED'}"],
            [chance.choice(("l2 mtu 1522", "dcbx mode ieee", "no qos trust", f"no {WATCHDOG}"))],
            list(_qos_lines(_random_design(chance), keyword)),
        ):
            yield from lines if chance.random() < 0.4 else ()
    if free[5:] and chance.random() < 0.5:
        for port in free[4:6]:
            yield from (f"interface {port}", "channel-group 10 mode active")
        yield from ("interface Port-Channel10", "switchport mode trunk", f"{ALLOWED} {second}")
