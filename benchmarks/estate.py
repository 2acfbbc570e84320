"""Fills a database with a fabric of any size, from a seed and with no lab.

    python manage.py shell -c "from benchmarks import estate; estate.build(1000)"

A fifth of the devices are switches of 128 ports, in two sides, and the rest are hosts of 8: 32 ports a
device. From 30 devices on, each side is routed over spines. No device exists, so start no worker on it.
"""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from core.access import PORTAL
from core.models import Job
from inventory import credentials, fabrics, intents
from inventory.models import Adapter, Credential, CurrentState, Device, Endpoint, Fabric, Link, Port
from lossless import state
from lossless.snapshot import Snapshot
from telemetry import evaluator
from telemetry.meter import Reading
from telemetry.models import Evaluation, Poll
from telemetry.packing import Columns
from telemetry.recording import Recorder
from telemetry.watch import Polled, Target
from tests.lossless import fabrics as drafts

SWITCH_PORTS, HOST_PORTS = 128, 8
INTERVAL = 15
LINE_BYTES = 25e9 / 8
PLATFORMS = {"switch": ("nxos", "eos", "sonic", "cumulus"), "host": ("linux", "linux", "linux", "windows")}


def build(devices: int, *, seed: int = 1, name: str = "") -> Fabric:
    """Devices with states, ports and cables, two networks, one poll of each device, and the findings."""
    chance = random.Random(seed)
    snapshot = _draft(devices, chance).snapshot()
    with transaction.atomic():
        values = {"name": name or f"Estate of {devices}", "poll_interval_seconds": INTERVAL}
        fabric = fabrics.save(PORTAL, Fabric(), values | {"read_interval_seconds": 86_400})
        targets = _store(fabric, snapshot)
        intents.revise(PORTAL, fabric, snapshot.intent)
        now = timezone.now()
        Recorder().record([Polled(target=each, reading=reading(each, now, chance)) for each in targets])
        evaluator.evaluate(fabric)
        Job.objects.filter(fabric_id=fabric.pk).delete()
    freshen(fabric)
    return fabric


def freshen(fabric: Fabric) -> None:
    """Date the latest readings and checks to now. With no worker they go stale within a minute."""
    now = timezone.now()
    Poll.objects.filter(device__fabric=fabric).update(at=now)
    Evaluation.objects.filter(fabric=fabric).update(at=now, suspects=[])
    fabric.devices.update(read_at=now)


def _draft(devices: int, chance: random.Random) -> drafts.Fabric:
    draft = drafts.Fabric()
    a_side = max(1, devices // 10)
    spines = 0 if a_side < 3 else max(2, a_side // 25)
    spines = min(spines, a_side - 2) if spines else 0
    hosts = [f"host-{number:04}" for number in range(1, devices - 2 * a_side + 1)]
    for index, side in enumerate("AB"):
        _draft_side(draft, side, index, hosts, leaves=a_side - spines, spines=spines)
    for number, (name, device) in enumerate(draft.devices.items()):
        platform = PLATFORMS[device.role][number % 4]
        model = "Example 128" if device.role == "switch" else "Example server"
        draft.device(name, platform=platform, model=model, version="1.0", serial=f"SN{number:06}")
        ports = draft.ports[name]
        for spare in range(len(ports) + 1, SWITCH_PORTS + 1 if device.role == "switch" else 0):
            ports[f"Ethernet1/{spare}"] = state.Port(name=f"Ethernet1/{spare}", enabled=True, link_up=False)
        for place, port in enumerate(ports.values()):
            ports[port.name] = port.replace(mac=f"02:00:00:{number >> 8:02x}:{number & 255:02x}:{place:02x}")
    for link in chance.sample(draft.links, max(1, devices // 50)):
        draft.set(str(link.b), **chance.choice([{"pfc_priorities": ()}, {"watchdog": False}]))
    return draft


def _draft_side(
    draft: drafts.Fabric, side: str, index: int, hosts: list[str], *, leaves: int, spines: int
) -> None:
    def free_port(switch: str) -> str:
        return f"{switch} Ethernet1/{len(draft.ports[switch]) + 1}"

    vlan, lanes = 101 + index, HOST_PORTS // 2
    prefixes = [f"10.{128 * index + number // 256}.{number % 256}" for number in range(leaves)]
    draft.network(side, *((vlan, f"{prefix}.0/24") for prefix in prefixes))
    tops = [f"spine-{side.lower()}{number}" for number in range(1, spines + 1)]
    for spine in tops:
        draft.device(spine, "switch")
    for number, prefix in enumerate(prefixes):
        leaf = f"leaf-{side.lower()}{number + 1:02}"
        draft.device(leaf, "switch", gateways=(state.Address(cidr=f"{prefix}.254/24", vlan=vlan),))
        for host in hosts[len(hosts) * number // leaves : len(hosts) * (number + 1) // leaves]:
            for lane in range(lanes):
                address = len(draft.ports[leaf]) + 1
                draft.attach(f"{host} ens{index + 1}f{lane}", free_port(leaf), side, address, subnet=number)
        for spine in tops:
            draft.trunk(free_port(leaf), free_port(spine), side, routed=True)


def _store(fabric: Fabric, snapshot: Snapshot) -> list[Target]:
    login = {"fabric": fabric, "name": "Login", "username": "admin", "password": "never-sent"}
    credential = credentials.save(PORTAL, Credential(), login)
    now = timezone.now()
    identity = {"platform", "hostname", "model", "version", "serial"}
    devices = Device.objects.bulk_create(
        Device(
            fabric=fabric,
            name=name,
            read_at=now,
            next_read_at=now + timedelta(days=3650),
            **read.model_dump(include=identity),
        )
        for name, read in snapshot.states.items()
    )
    pairs = list(zip(devices, snapshot.states.values(), strict=True))
    CurrentState.objects.bulk_create(CurrentState(device=d, text=read.model_dump_json()) for d, read in pairs)
    Endpoint.objects.bulk_create(_endpoint(device, credential) for device in devices)
    Adapter.objects.bulk_create(
        Adapter(device=device, name=adapter.name, document=adapter.model_dump(mode="json"))
        for device, read in pairs
        for adapter in read.adapters
    )
    rows = Port.objects.bulk_create(port for pair in pairs for port in _ports(*pair))
    ids = {(port.device.name, port.name): port.pk for port in rows}
    ends = (sorted((ids[link.a], ids[link.b])) for link in snapshot.links)
    Link.objects.bulk_create(Link(fabric=fabric, a_id=a, b_id=b, observed=True) for a, b in ends)
    return [
        Target(
            device=device,
            state=read,
            port_ids={port.name: ids[device.name, port.name] for port in read.ports},
            speeds_mbps={port.name: port.speed_mbps for port in read.ports if port.speed_mbps},
            interval=INTERVAL,
            login=(),
        )
        for device, read in pairs
    ]


def _endpoint(device: Device, credential: Credential) -> Endpoint:
    protocol = device.driver.protocols[0]
    reach = {"address": f"{device.name}.invalid", "port": Endpoint.DEFAULT_PORTS[protocol]}
    return Endpoint(device=device, protocol=protocol, credential=credential, **reach)


def _ports(device: Device, read: state.State) -> Iterator[Port]:
    for position, port in enumerate(read.ports):
        document = port.model_dump(mode="json")
        yield Port(
            device=device, name=port.name, position=position, kind=port.kind, mac=port.mac, document=document
        )


def reading(target: Target, at: datetime, chance: random.Random) -> Reading:
    """One poll. Windows hosts report no ECN marks, and a few busy ports pause, mark or drop."""
    ports = {}
    for port in target.state.ports:
        busy = random.Random(port.mac).random() ** 3 if port.link_up else 0
        rx, tx = (round(busy * chance.uniform(0.7, 1) * LINE_BYTES * INTERVAL) for _ in range(2))
        pauses = chance.randrange(3000) if busy > 0.8 else 0
        ports[port.name] = rises = {
            "rx_bytes": rx, "tx_bytes": tx, "rx_bytes.3": rx * 9 // 10, "tx_bytes.3": tx * 9 // 10,
            "rx_pause.3": pauses, "tx_pause.3": pauses // 3, "ecn_marks.3": pauses * 20, "rx_drops.3": 0,
            "tx_drops.3": 0, "tx_drops.0": chance.randrange(90) if busy > 0.97 else 0, "crc_errors": 0,
            "link_flaps": 0,
        }  # fmt: skip
        if target.state.platform == "windows":
            del rises["ecn_marks.3"]
    row = [rise for rises in ports.values() for rise in rises.values()]
    return Reading(at=at, seconds=INTERVAL, columns=Columns(ports.items()), rises=row)
