"""Starting configurations: from the factory, at random, and ready for storage."""

import random
from collections.abc import Iterator

from lab.configtree import Node
from lab.platforms.nxos.config import NEXUS_3100, Config, last_word
from lab.wire import Lossless, StoragePort

# Made up, and in every factory configuration, so that a test can look for them where they must not be.
SECRETS = ("$5$LabSalt$n0tARealHashQ7vXk2", "0x1ab5ec4e7a0711aa", "0x1ab5ec4e7b4122bb", "lab-c0mmunity")
JUMBO_MTU = 9216


def factory(hostname: str, ports: int) -> str:
    password, authentication, privacy, community = SECRETS
    interfaces = "".join(f"interface Ethernet1/{number}\n\n" for number in range(1, ports + 1))
    return f"""
version 10.4(5) Bios:version 01.09
hostname {hostname}
vdc {hostname} id 1
  limit-resource vlan minimum 16 maximum 4094
  limit-resource port-channel minimum 0 maximum 511

feature lacp
feature lldp

username admin password 5 {password}  role network-admin
ip domain-lookup
copp profile strict
snmp-server user admin network-admin auth md5 {authentication} priv aes-128 {privacy} localizedV2key
snmp-server community {community} group network-operator

vlan 1

vrf context management

{interfaces}interface mgmt0
  vrf member management
  ip address 127.0.0.1/8
line console
line vty
boot nxos bootflash:/nxos64-cs.10.4.5.M.bin
"""


def storage_lines(config: Config, port: str, storage: StoragePort) -> Iterator[str]:
    """Commands to run as they are yielded, since each depends on the configuration so far."""
    port = config.channel_of(port) or port
    yield from (f"vlan {storage.vlan}", f"interface {port}", "switchport", "no shutdown")
    if storage.tagged:
        verb = "add " if config.mode(port) == "trunk" else ""
        yield from ("switchport mode trunk", f"switchport trunk allowed vlan {verb}{storage.vlan}")
        if config.carried_vlans(port)[0] == storage.vlan:
            yield "no switchport trunk native vlan"
    else:
        yield from ("switchport mode access", f"switchport access vlan {storage.vlan}")
    if config.chip is not NEXUS_3100:
        yield f"mtu {JUMBO_MTU if storage.mtu > 1500 else 1500}"
    if storage.lossless:
        yield from lossless_lines(config, port, storage.lossless, "STORAGE")


def _class(config: Config, kind: str, group: int) -> str:
    fixed = config.chip.network_classes if kind == "network-qos" else config.chip.egress_classes
    name = next((name for name, own in fixed.items() if own == group), None)
    if name is None:
        raise ValueError(f"This switch has no fixed {kind} class for priority {group}.")
    return f"class type {kind} {name}"


def _emptied(config: Config, kind: str, name: str) -> Iterator[str]:
    yield f"policy-map type {kind} {name}"
    for entry in (config.named("policy-map", kind, name) or Node()).find("class"):
        yield f"no {entry.line}"


def lossless_lines(config: Config, port: str, design: Lossless, stem: str) -> Iterator[str]:
    by_dscp = design.marking == "dscp"
    classes = {"DATA": (f"dscp {design.dscp}" if by_dscp else f"cos {design.priority}", design.priority)}
    shares = {design.priority: design.share_percent}
    top = config.chip.queues - 1
    if by_dscp and design.priority != top:
        classes["CNP"] = (f"dscp {design.cnp_dscp}", top)
    if design.cluster_priority is not None:
        classes["CLUSTER"] = (f"cos {design.cluster_priority}", design.cluster_priority)
        shares[design.cluster_priority] = design.cluster_percent
    shares[0] = 100 - sum(shares.values())

    for name, (marking, _) in classes.items():
        yield f"class-map type qos match-any {stem}_{name}"
        for line in (config.named("class-map", "qos", f"{stem}_{name}") or Node()).find("match"):
            yield f"no {line.line}"
        yield f"match {marking}"
    yield from _emptied(config, "qos", f"{stem}_IN")
    for name, (_, group) in classes.items():
        yield from (f"class {stem}_{name}", f"set qos-group {group}")

    yield from _emptied(config, "network-qos", f"{stem}_NQ")
    yield from (
        _class(config, "network-qos", design.priority),
        f"mtu {JUMBO_MTU}",
        f"pause pfc-cos {design.priority}",
    )
    yield from (_class(config, "network-qos", 0), f"mtu {JUMBO_MTU}")

    yield from _emptied(config, "queuing", f"{stem}_OUT")
    for group in range(top, -1, -1):
        yield _class(config, "queuing", group)
        strict = group == top and group not in shares
        yield "priority level 1" if strict else f"bandwidth remaining percent {shares.get(group, 0)}"
        if design.ecn and group == design.priority:
            yield (
                "random-detect minimum-threshold {} kbytes maximum-threshold {} kbytes "
                "drop-probability {} weight 0 ecn".format(*design.ecn)
            )

    yield from ("system qos", f"service-policy type network-qos {stem}_NQ")
    yield from (f"service-policy type queuing output {stem}_OUT", "exit")
    watchdog = ["priority-flow-control watch-dog-interval on"] if design.watchdog else []
    yield from (*watchdog, f"interface {port}", *watchdog, "no flowcontrol send", "no flowcontrol receive")
    yield from ("priority-flow-control mode on", f"service-policy type qos input {stem}_IN")
    for line in config.interface(port).find("service-policy type queuing output"):
        yield f"no service-policy type queuing output {last_word(line)}"


def random_lines(config: Config, chance: random.Random) -> Iterator[str]:
    ports = [
        port for port in config.ethernets() if not config.channel_of(port) and not config.is_routed(port)
    ]
    vlans = chance.sample(range(200, 260), 3)
    for vlan in vlans:
        yield from (f"vlan {vlan}", f"name tenant{vlan}")
    yield from ("class-map type qos match-any VOICE", f"match dscp {chance.choice((34, 40, 44))}")
    yield from ("policy-map type qos CAMPUS_IN", "class VOICE", f"set qos-group {chance.choice((1, 2))}")
    policies = ["CAMPUS_IN"]
    if config.chip.queues == 8 and config.chip is not NEXUS_3100 and chance.random() < 0.7:
        design = Lossless(
            priority=chance.choice((3, 3, 4, 5)),
            share_percent=chance.choice((20, 40, 50, 70)),
            marking=chance.choice(("pcp", "dscp")),
            cluster_priority=chance.choice((None, 6, 7)),
            ecn=chance.choice((None, (150, 1500, 100), (300, 300, 7))),
            watchdog=chance.random() < 0.5,
        )
        yield from lossless_lines(config, chance.choice(ports), design, "OLD")
        policies.append("OLD_IN")
        if chance.random() < 0.3:
            yield from (
                "policy-map type network-qos OLD_NQ",
                _class(config, "network-qos", design.priority),
                "no mtu",
            )
    for port in ports[:8]:
        yield from (f"interface {port}", "no flowcontrol send", "no flowcontrol receive")
        pfc = chance.choice(("auto", "on", "off"))
        yield f"priority-flow-control mode {pfc}"
        options = [
            [f"description rack {chance.randrange(1, 40)}"],
            ["switchport mode trunk", f"switchport trunk allowed vlan {vlans[0]},{chance.choice(vlans)}"],
            [f"service-policy type qos input {chance.choice(policies)}"],
            ["spanning-tree port type edge trunk"],
            [] if config.chip is NEXUS_3100 else [f"mtu {chance.choice((9000, JUMBO_MTU))}"],
            [] if pfc == "on" else ["flowcontrol receive on", "flowcontrol send on"][: chance.randrange(3)],
        ]
        for lines in options:
            yield from lines if chance.random() < 0.5 else ()
