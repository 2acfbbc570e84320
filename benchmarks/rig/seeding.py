"""Enters a simulated estate in the database, as read by the real drivers. Django must be set up."""

import multiprocessing
import os

from django import db

from benchmarks.rig.estate import Estate
from core import accounts
from core.access import PORTAL, Actor
from core.models import Role, User
from drivers.access import Access
from drivers.transports.identity import presented_identity
from inventory import cabling, credentials, discovery, fabrics, intents
from inventory.models import Credential, Device, Endpoint, Fabric
from lab.scenarios import DEMO_DESIGN
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from lossless.profile import EcnDesign


def admin() -> Actor:
    user = User()
    accounts.save_user(
        PORTAL, user, {"username": "admin", "password": os.urandom(12).hex(), "is_active": True}
    )
    accounts.grant(PORTAL, user, Role.ADMIN, None)
    return Actor(user)


def enter(actor: Actor, estate: Estate, *, interval: int = 15, every_port: bool = False) -> Fabric:
    """One fabric. Its networks hold the cabled ports, or with `every_port` all of them."""
    fabric = fabrics.save(actor, Fabric(), {"name": "Estate", "poll_interval_seconds": interval})
    logins = {
        each.platform: {"name": each.platform, "username": each.username, "password": each.password}
        for each in estate.devices
    }
    stored = {
        platform: credentials.save(actor, Credential(), login | {"fabric": fabric})
        for platform, login in logins.items()
    }
    devices = Device.objects.bulk_create(
        Device(fabric=fabric, name=each.name, platform=each.platform) for each in estate.devices
    )
    Endpoint.objects.bulk_create(
        Endpoint(
            device=device,
            protocol=each.protocol,
            address=each.host,
            port=each.port,
            credential=stored[each.platform],
        )
        for device, each in zip(devices, estate.devices, strict=True)
    )
    db.connections.close_all()
    with multiprocessing.get_context("fork").Pool(3) as pool:
        pool.map(_discover, [device.pk for device in devices], chunksize=5)
    cabling.refresh(fabric)
    intents.revise(actor, fabric, intent_of(estate, every_port))
    return fabric


def _discover(device_id: int) -> None:
    """The benchmark started these devices itself, so it takes their keys on trust."""
    endpoint = Endpoint.objects.select_related("device").get(device=device_id)
    access = Access(protocol=endpoint.protocol, host=endpoint.address, port=endpoint.port, username="")  # type: ignore[arg-type]
    endpoint.pin = endpoint.presented = presented_identity(access)
    endpoint.was_pinned = True
    endpoint.save()
    discovery.discover(endpoint.device, find_cables=lambda _: None)


def intent_of(estate: Estate, every_port: bool) -> Intent:
    assert DEMO_DESIGN.ecn
    least, most, _ = DEMO_DESIGN.ecn
    profile = PRESETS["s2d"].replace(ecn=EcnDesign(min_kilobytes=least, max_kilobytes=most))
    networks = (
        Network(
            name=side.name,
            side=side.side,
            profile=profile.name,
            subnets=(Subnet.model_validate({"cidr": side.subnet, "vlan": side.vlan}),),
            members=tuple(
                Member(device=device, port=port) for device, port in side.cabled + side.uncabled * every_port
            ),
        )
        for side in estate.sides
    )
    return Intent(profiles=(profile,), networks=tuple(networks))
