"""A discovered fabric for tests that need no device to answer. The lab is read once, for all of them."""

from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

from django.apps import apps
from django.db import transaction
from django.utils import timezone

from core.access import PORTAL
from drivers.access import Access
from drivers.registry import DRIVERS
from drivers.transports.identity import presented_identity
from inventory import credentials, designs, devices, discovery, fabrics
from inventory.models import Credential, Device, Fabric, Network, Port, Profile
from lab.lab import Lab
from lab.scenarios import dual_sided
from tests.support import run_jobs

SECRETS = {"password": "pw-7c1e5a", "private_key": "key-90b3d2", "second_secret": "enable-44f8e0"}


@cache
def lab_states():
    """sw-a, sw-b, and hosts h1 (Windows) and h2 (Linux), all lossless but for PFC on sw-a Ethernet1/1."""
    states = {}
    with Lab() as lab:
        fabric = dual_sided(lab, "nxos", ["windows", "linux"], lossless=True)
        fabric.switches[0].configure("interface Ethernet1/1", "no priority-flow-control mode on")
        for each in fabric.devices:
            access = Access(
                protocol=each.protocol,
                host=each.host,
                port=each.port,
                username=each.username,
                password=each.password,
            )
            driver = DRIVERS[each.platform]
            with closing(driver.connect(replace(access, pin=presented_identity(access)))) as channel:
                states[each.name] = driver.read(channel)
    return states


def build(name="Main", *, suffix=""):
    """`suffix` ends every name that a user would type. The devices' addresses are never dialled."""
    fabric = fabrics.save(PORTAL, Fabric(), {"name": name + suffix, "description": suffix})
    owned = {"fabric": fabric}
    credential = credentials.save(
        PORTAL, Credential(), owned | SECRETS | {"name": f"Login{suffix}", "username": f"admin{suffix}"}
    )
    rows = {}
    for number, (short, state) in enumerate(lab_states().items(), 1):
        values = {"name": short + suffix, "platform": state.platform, "description": suffix}
        reach = {"address": "127.0.0.1", "port": number, "credential": credential}
        rows[short] = devices.save(PORTAL, Device(), owned | values | reach)
        discovery.store(rows[short], state, timezone.now())
    classes = [
        {"purpose": "storage", "priority": 3, "percent": 50},
        {"purpose": "default", "priority": 0, "percent": 50},
    ]
    profile = designs.save_profile(
        PORTAL, Profile(), owned | {"preset": "s2d", "name": f"Design{suffix}", "classes": classes}
    )
    network = designs.save_network(
        PORTAL,
        Network(),
        owned
        | {
            "name": f"Storage{suffix}",
            "side": f"A{suffix}",
            "profile": profile,
            "subnets": [{"cidr": "192.0.2.0/24", "vlan": 101}],
            "ports": [port_of(rows["h1"], "SLOT 3 Port 1"), port_of(rows["h2"], "ens1f0np0")],
        },
    )
    run_jobs()
    return SimpleNamespace(
        fabric=fabric, credential=credential, devices=rows, profile=profile, network=network
    )


def port_of(device, name):
    return Port.objects.get(device=device, name=name)


def everything():
    """Every row that an action could alter, to show that a refused one altered none."""
    models = [model for app in ("core", "inventory") for model in apps.get_app_config(app).get_models()]
    large = {"text", "document", "before", "after"}
    return {
        model.__name__: list(
            model.objects.order_by("pk").values_list(
                *(field.attname for field in model._meta.fields if field.name not in large)
            )
        )
        for model in models
        if model.__name__ not in ("AuditRecord", "AuditHead", "Port", "Adapter")
    }


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
