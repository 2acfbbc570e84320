"""Starting configurations: from the factory, at random, and ready for storage."""

import random
from collections.abc import Iterator

from lab.mellanox.config import Config, spelt
from lab.wire import Lossless, StoragePort

# Made up, and in every factory configuration, so that a test can look for them where they must not be.
SECRETS = ("$6$LabSalt$n0tARealHashM3ll4n0x", "lab-mlx-c0mmunity", "LK2-LAB-0000-N0TA-REAL-KEY0")


def factory() -> str:
    password, community, licence = SECRETS
    return (
        f"license install {licence}\nlldp\nusername admin password 7 {password}\n"
        f"snmp-server community {community} ro\nno interface mgmt0 dhcp\n"
        "interface mgmt0 ip address 127.0.0.1 /8"
    )


def storage_lines(config: Config, port: str, storage: StoragePort) -> Iterator[str]:
    """Commands to run as they are yielded, since each depends on the configuration so far."""
    port = config.own(port, "lag") or port
    on = f"interface {spelt(port)}"
    yield from (f"vlan {storage.vlan}", f"{on} no shutdown")
    yield f"{on} mtu {9216 if storage.mtu > 1500 else 1500} force"
    if storage.tagged:
        mode = "trunk" if config.get(port, "mode") == "trunk" else "hybrid"
        if config.get(port, "access") == storage.vlan:
            yield f"{on} switchport access vlan 1"
        yield from (f"{on} switchport mode {mode}", f"{on} switchport {mode} allowed-vlan add {storage.vlan}")
    else:
        yield from (f"{on} switchport mode access", f"{on} switchport access vlan {storage.vlan}")
    if storage.lossless:
        yield from _lossless_lines(config, on, storage.lossless)


def _lossless_lines(config: Config, on: str, design: Lossless) -> Iterator[str]:
    yield from ["no roce"] * bool(config.roce)
    yield from (
        f"no dcb priority-flow-control priority {each} enable" for each in list(config.pfc_priorities)
    )
    yield "dcb priority-flow-control enable force"
    yield f"dcb priority-flow-control priority {design.priority} enable"
    yield from (f"{on} flowcontrol {direction} off force" for direction in ("receive", "send"))
    yield f"{on} dcb priority-flow-control mode on force"
    shares = {design.priority: design.share_percent}
    if design.cluster_priority is not None:
        shares[design.cluster_priority] = design.cluster_percent
    if not config.spectrum:
        by_class = {priority // 2: share for priority, share in shares.items()}
        table = [by_class.get(queue, 1) for queue in (1, 2, 3)]
        yield from (f"{on} vlan map-priority {each} traffic-class {each // 2}" for each in range(8))
        yield from ("dcb ets enable", "dcb ets tc bandwidth {} {} {} {}".format(100 - sum(table), *table))
        return
    shares[0] = 100 - sum(shares.values())
    by_dscp = design.marking == "dscp"
    yield f"{on} qos trust {'L3' if by_dscp else 'L2'}"
    for each in range(8):
        own_class = each in shares or (by_dscp and each == 6)
        yield f"{on} traffic-class {each if own_class else 0} bind switch-priority {each}"
        yield f"{on} traffic-class {each} dcb ets {f'wrr {shares[each]}' if each in shares else 'strict'}"
    yield from (f"{on} qos map pcp {each} dei 0 to switch-priority {each}" for each in shares)
    if by_dscp:
        yield f"{on} qos map dscp {design.dscp} to switch-priority {design.priority}"
        yield f"{on} qos map dscp {design.cnp_dscp} to switch-priority 6"
    if design.ecn:
        thresholds = "minimum-absolute {} maximum-absolute {}".format(*design.ecn)
        yield f"{on} traffic-class {design.priority} congestion-control ecn {thresholds}"
    yield from [f"{on} pfc-wd"] * design.watchdog


def random_lines(config: Config, chance: random.Random, *, has_macro: bool) -> Iterator[str]:
    free = [
        port for port in config.ports if port[0] == "E" and not config.ports[port].keys() & {"lag", "routed"}
    ]
    ports = [f"interface {spelt(port)}" for port in free[:8]]
    vlans = chance.sample(range(200, 260), 3)
    yield from (f"vlan {vlan}" for vlan in vlans)
    if ports[4:] and "Po7" not in config.ports and chance.random() < 0.4:
        yield "interface port-channel 7"
        for on in ports[3:5]:
            yield from (f"{on} mtu 1500 force", f"{on} channel-group 7 mode active")
        ports[3:5] = ["interface port-channel 7"]
    style = chance.random()
    if style < 0.2 and has_macro:
        yield f"roce {chance.choice(('lossless', 'lossless', 'semi-lossless', 'lossy'))}"
    elif style < 0.7:
        design = Lossless(
            priority=chance.choice((3, 3, 4, 5)),
            share_percent=chance.choice((20, 40, 50, 70)),
            marking=chance.choice(("pcp", "dscp")),
            cluster_priority=chance.choice((None, 7)),
            ecn=chance.choice((None, (150, 1500, 100), (3000, 3000, 100))),
            watchdog=chance.random() < 0.5,
        )
        yield from _lossless_lines(config, chance.choice(ports), design)
    elif style < 0.8 and not config.spectrum:
        yield "no dcb ets enable"
    for on in ports:
        yield from _random_port_lines(config, chance, on, vlans)


def _random_port_lines(config: Config, chance: random.Random, on: str, vlans: list[int]) -> Iterator[str]:
    pfc, mode = chance.choice(("auto", "on", "off")), chance.choice(("hybrid", "trunk"))
    yield from (f"{on} flowcontrol {direction} off force" for direction in ("receive", "send"))
    yield from (f"{on} dcb priority-flow-control mode {pfc} force", f"{on} switchport mode access")
    pauses = ["flowcontrol receive on force", "flowcontrol send on force"]
    options = [
        [f"description rack {chance.randrange(1, 40)}"],
        [f"switchport access vlan {vlans[0]}"],
        [f"switchport mode {mode}", f"switchport {mode} allowed-vlan {vlans[1]}"][: chance.randint(1, 2)],
        [f"mtu {chance.choice((4200, 9000, 9216))} force"],
        [] if pfc == "on" else pauses[: chance.randrange(3)],
    ]
    if config.spectrum:
        options += [
            [f"qos trust {chance.choice(('port', 'L3', 'both'))}"],
            [f"qos map dscp {chance.choice((26, 34, 48))} to switch-priority {chance.randrange(8)}"],
            [f"qos map pcp {chance.choice((3, 5))} dei 0 to switch-priority {chance.randrange(8)}"],
            [f"traffic-class {chance.randrange(8)} bind switch-priority {chance.randrange(1, 8)}"],
            [f"traffic-class {chance.randrange(8)} dcb ets {chance.choice(('strict', 'wrr 30'))}"],
            ["traffic-class 3 congestion-control red minimum-relative 9 maximum-relative 90"],
        ]
    else:
        options.append([f"vlan map-priority {chance.randrange(1, 8)} traffic-class {chance.randrange(4)}"])
    for lines in options:
        yield from (f"{on} {line}" for line in lines) if chance.random() < 0.5 else ()
