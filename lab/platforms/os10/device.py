"""The switch with its CLI, and its starting configurations."""

import random
import re
import zlib
from collections.abc import Iterator

from lab.platforms.os10 import configure_qos, show  # noqa: F401  Importing these fills the command table.
from lab.platforms.os10.session import Os10Session
from lab.platforms.os10.switch import ALLOWED, ATTACHMENTS, NETWORK_QOS, QUEUE_MAP, QUEUING, Os10Switch
from lab.ranges import compress
from lab.session import Account
from lab.wire import Lossless, StoragePort
from lab.world import World

# Made up, so that a test can look for them where they must not be.
SECRETS = ("$6$LabSalt$n0tARealHashQ7vXk2", "lab-c0mmunity")


def _factory(hostname: str, ports: int) -> str:
    password, community = SECRETS
    interfaces = "".join(
        f"interface ethernet1/1/{number}\n no shutdown\n switchport access vlan 1\n flowcontrol receive on\n!\n"
        for number in range(1, ports + 1)
    )
    return f"""! Version 10.5.3.2
!
ip vrf default
!
hostname {hostname}
iscsi target port 860
username admin password {password} role sysadmin priv-lvl 15
!
class-map type application class-iscsi
!
policy-map type application policy-iscsi
!
interface vlan1
 no shutdown
!
interface mgmt1/1/1
 no shutdown
 no ip address dhcp
 ip address 127.0.0.1/8
!
{interfaces}snmp-server community {community} ro
!
telemetry
"""


def _first_reply(session: str) -> str:
    """A terminal log starts with the listing. Anything else is left as it is."""
    return next(filter(None, re.split(r"(?m)^\S+# show .*\n", session)))


class Os10Device(Os10Switch):
    """An S5248F-ON with `ports` ports, or whatever switch printed the text of `config`."""

    secrets = SECRETS

    def __init__(self, name: str, world: World, *, config: str | None = None, ports: int = 16) -> None:
        super().__init__(name, world, _factory(name, ports) if config is None else _first_reply(config))

    def open_session(self, account: Account) -> Os10Session:
        return Os10Session(self, account)

    def storage_lines(self, port: str, storage: StoragePort) -> Iterator[str]:
        bridged = self.channel_of(port) or port
        yield from (f"interface vlan{storage.vlan}", f"interface {bridged}", "no shutdown")
        yield "mtu 9216" if storage.mtu > 1500 else "no mtu"
        if storage.tagged:
            yield "switchport mode trunk"
            if self.interface(bridged).value("switchport access vlan") == str(storage.vlan):
                yield "switchport access vlan 1"
            yield f"{ALLOWED} {storage.vlan}"
        else:
            yield from ("switchport mode access", f"switchport access vlan {storage.vlan}")
        if storage.lossless:
            yield from self._lossless_lines(port, storage.lossless, "STORAGE")

    def _lossless_lines(self, port: str, design: Lossless, stem: str) -> Iterator[str]:
        name = f"{stem}_{zlib.crc32(repr(design).encode()):x}"
        if not self.tree.child(f"{QUEUE_MAP} {name}"):
            yield from ("end", "configure terminal", *_definitions(design, name))
        yield from (f"interface {port}", "flowcontrol receive off", "flowcontrol transmit off")
        for slot in ATTACHMENTS:
            for node in self.interface(port).find(slot):
                yield f"no {node.line if slot in (NETWORK_QOS, QUEUING) else slot}"
        trust = "trust-map dscp" if design.marking == "dscp" else "trust-map dot1p"
        yield from (f"{slot} {name}" for slot in (trust, QUEUE_MAP, NETWORK_QOS, QUEUING))
        yield from ("priority-flow-control mode on", "ets mode on")

    def random_lines(self, chance: random.Random) -> Iterator[str]:
        vlans = chance.sample(range(200, 260), 3)
        yield from (f"interface vlan{vlan}" for vlan in vlans)
        yield from ("trust dscp-map VOICE", f"qos-group {chance.choice((1, 2, 5))} dscp 34,44")
        if chance.random() < 0.3 and not self.tree.child("system qos"):
            yield from (
                "trust dot1p-map CAMPUS",
                "qos-group 2 dot1p 2,4",
                "system qos",
                "trust-map dot1p CAMPUS",
            )
        design = Lossless(
            priority=chance.choice((3, 3, 4, 5)),
            share_percent=chance.choice((20, 50, 70)),
            marking=chance.choice(("pcp", "dscp")),
            cluster_priority=chance.choice((None, 2, 7)),
            ecn=chance.choice((None, (150, 1500, 100), (300, 600, 7))),
        )
        for port in [port for port in self.data_ports if not self.interface(port).child("no switchport")][:8]:
            node = self.interface(port)
            yield from (f"interface {port}", f"description rack{chance.randrange(1, 40)}")
            yield chance.choice(("no mtu", "mtu 9000", "mtu 9216"))
            if chance.random() < 0.5:
                yield from ("switchport mode trunk", f"{ALLOWED} {compress(vlans[: chance.randint(1, 2)])}")
                yield chance.choice((f"switchport access vlan {vlans[2]}", "no switchport access vlan"))
            if chance.random() < 0.4:
                yield from self._lossless_lines(port, design, "OLD")
            elif not node.find("priority-flow-control"):
                yield from (
                    f"flowcontrol {way} {chance.choice(('on', 'off'))}" for way in ("receive", "transmit")
                )
                if not node.find("trust-map dscp") and chance.random() < 0.3:
                    yield "trust-map dscp VOICE"


def _definitions(design: Lossless, name: str) -> Iterator[str]:
    queues = {design.priority: [f"bandwidth percent {design.share_percent}"]}
    rest = 100 - design.share_percent
    if design.cluster_priority is not None:
        queues[design.cluster_priority] = [f"bandwidth percent {design.cluster_percent}"]
        rest -= design.cluster_percent
    if design.marking == "dscp":
        queues.setdefault(6, ["priority"])
        yield f"trust dscp-map {name}"
        yield from (f"qos-group {design.priority} dscp {design.dscp}", f"qos-group 6 dscp {design.cnp_dscp}")
    else:
        yield from (f"trust dot1p-map {name}", *(f"qos-group {each} dot1p {each}" for each in queues))
    if design.ecn:
        curve = "minimum-threshold {} maximum-threshold {} drop-probability {}".format(*design.ecn)
        yield from (f"wred {name}", f"random-detect color green {curve}", "random-detect ecn")
        queues[design.priority].append(f"random-detect {name}")
    yield from (f"{QUEUE_MAP} {name}", f"queue 0 qos-group {compress(set(range(8)) - queues.keys())}")
    yield from (f"queue {each} qos-group {each}" for each in queues)
    queues[0] = [f"bandwidth percent {rest}"]
    for queue in queues:
        yield from (f"class-map type queuing {name}_{queue}", f"match queue {queue}")
    yield f"policy-map type queuing {name}"
    for queue, lines in sorted(queues.items()):
        yield from (f"class {name}_{queue}", *lines)
    yield from (f"class-map type network-qos {name}", f"match qos-group {design.priority}")
    yield from (f"policy-map type network-qos {name}", f"class {name}", "pause", f"pfc-cos {design.priority}")
