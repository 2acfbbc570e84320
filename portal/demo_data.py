"""Fills the demo's database through the same actions that the pages call."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from django import db

from core import accounts, jobs, tokens
from core.access import PORTAL, Actor
from core.models import Job, Role, User
from drivers.errors import IdentityError
from inventory import cabling, connections, credentials, designs, devices, fabrics
from inventory.models import Credential, Device, Fabric, Network, Port, Profile

# Short enough that a visitor sees a whole change, and its effect on the charts, in a minute.
PACE = {"soak_seconds": 3, "poll_interval_seconds": 5, "read_interval_seconds": 60}


def load(described: list[dict[str, Any]], data_dir: Path) -> dict[str, dict[str, str]]:
    """Add what is missing, and return new sign-ins for the four users."""
    marker = data_dir / "demo-database"
    if User.objects.exists() and not marker.exists():
        raise click.ClickException("The database is already in use. Give the demo an empty one.")
    marker.touch()
    passwords = {role: secrets.token_urlsafe(9) for role in Role.values if role != Role.RESPONDER}
    people = {role: _person(role, password) for role, password in passwords.items()}
    for each in described:
        _load_fabric(people[Role.ADMIN], each)
    for job in Job.objects.filter(kind__startswith="evaluate", status=Job.Status.QUEUED).order_by("kind"):
        jobs.run(job.pk)
    return {
        "passwords": passwords,
        "tokens": {role: tokens.create(people[role])[1] for role in people},
    }


def _person(role: str, password: str) -> Actor:
    user = User.objects.filter(username=role).first() or User()
    accounts.save_user(PORTAL, user, {"username": role, "password": password, "is_active": True})
    accounts.grant(PORTAL, user, role, None)
    user.tokens.all().delete()
    return Actor(user)


def _load_fabric(admin: Actor, described: dict[str, Any]) -> None:
    fabric = Fabric.objects.filter(name=described["name"]).first()
    if fabric is None:
        description = described.get("description", "")
        values = {"name": described["name"], "description": description, "changes_enabled": True} | PACE
        fabric = fabrics.save(admin, Fabric(), values)
    rows = [_device(admin, fabric, each) for each in described["devices"]]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda device: _discover(admin, device), rows))
    ports = Port.objects.filter(device__fabric=fabric)
    for cable in described.get("cables", ()):
        a, b = (ports.get(device__name=device, name=port) for device, port in cable)
        if not fabric.links.filter(a__in=(a, b), b__in=(a, b)).exists():
            cabling.create(admin, a, b)
    if fabric.networks.exists() or not described["profile"]:
        return
    profile = fabric.profiles.first() or designs.save_profile(
        admin, Profile(), described["profile"] | {"fabric": fabric}
    )
    for network in described["networks"]:
        members = [ports.get(device__name=device, name=port) for device, port in network.pop("members")]
        designs.save_network(
            admin, Network(), network | {"fabric": fabric, "profile": profile, "ports": members}
        )


def _device(admin: Actor, fabric: Fabric, described: dict[str, Any]) -> Device:
    login, name = described.pop("login"), f"Lab {described['platform']}"
    credential = fabric.credentials.filter(name=name).first() or credentials.save(
        admin, Credential(), login | {"fabric": fabric, "name": name}
    )
    other_ports = described.pop("other_ports", ())
    device = fabric.devices.filter(name=described["name"]).first()
    if device is None:
        device = devices.save(admin, Device(), described | {"fabric": fabric, "credential": credential})
        for controller, port in enumerate(other_ports, 2):
            reach = {"address": described["address"], "port": port, "credential": credential}
            devices.save_endpoint(admin, device, controller, reach)
    return device


def _discover(admin: Actor, device: Device) -> None:
    """The demo started these devices itself, so it takes their keys on trust."""
    try:
        job = None
        for _ in device.endpoints.filter(pin=""):
            with suppress(IdentityError):
                connections.connect(device)
            job = devices.confirm_identity(admin, device, devices.awaiting_key(device).presented)
        job = job or devices.discover(admin, device)
        jobs.run(job.pk)
    finally:
        db.connections.close_all()
