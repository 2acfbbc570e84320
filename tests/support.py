"""What tests of the portal share: people, their API clients, and lab devices put into a fabric."""

from django.test import Client
from django.utils import timezone
from rest_framework.test import APIClient

from core import jobs, tokens
from core.access import PORTAL, Actor
from core.models import Grant, Job, User
from inventory import cabling, credentials, devices
from inventory.models import Credential, Device, Port
from portal.commands.demo_fabrics.described import unseen_cables

PASSWORD = "correct-horse-9"


def person(name, role=None, fabric=None):
    """An actor with one grant: on `fabric`, or on all of them."""
    user = User.objects.create_user(name, password=PASSWORD)
    if role:
        Grant.objects.create(user=user, role=role, fabric_id=fabric and fabric.pk)
    return Actor(user)


def api_for(actor, **limits):
    client = APIClient()
    client.credentials(HTTP_AUTHORIZATION=f"Token {tokens.create(actor, **limits)[1]}")
    return client


def browser_for(actor):
    client = Client()
    client.force_login(actor.user)
    return client


def run_jobs():
    """Be the worker: run every job that is due, and those that they queue."""
    while job := Job.objects.filter(status=Job.Status.QUEUED, not_before__lte=timezone.now()).last():
        jobs.run(job.pk)
        job.refresh_from_db()
        assert job.finished, f"{job} could not be claimed"
        assert "internal error" not in job.error, f"{job} crashed"


def add_device(fabric, lab_device, *, actor=PORTAL):
    """Add a lab device with its credential. Its key is not confirmed yet."""
    name = f"{lab_device.platform} {lab_device.username}"
    credential = fabric.credentials.filter(name=name).first() or credentials.save(
        actor,
        Credential(),
        {"fabric": fabric, "name": name, "username": lab_device.username, "password": lab_device.password},
    )
    values = {
        "fabric": fabric,
        "name": lab_device.name,
        "platform": lab_device.platform,
        "protocol": lab_device.protocol,
        "address": lab_device.host,
        "port": lab_device.port,
        "legacy_algorithms": lab_device.legacy_ssh,
        "credential": credential,
    }
    device = devices.save(actor, Device(), values)
    for controller, other in enumerate(lab_device.other_endpoints, 2):
        reach = {"address": other.host, "port": other.port, "credential": credential}
        devices.save_endpoint(actor, device, controller, reach)
    return device


def enrol(fabric, lab_devices):
    """Add lab devices, confirm their keys and discover them. Returns the rows by name."""
    rows = [add_device(fabric, each) for each in lab_devices]
    for row in rows:
        devices.test_access(PORTAL, row)
    run_jobs()
    while waiting := [row for row in rows if row.endpoints.filter(pin="").exists()]:
        for row in waiting:
            devices.confirm_identity(PORTAL, row, row.endpoints.filter(pin="").first().presented)
        run_jobs()
    for row in rows:
        row.refresh_from_db()
        assert row.read_at, row.error
    ports = Port.objects.filter(device__fabric=fabric)
    for cable in (cable for each in lab_devices for cable in unseen_cables(each)):
        cabling.create(PORTAL, *(ports.get(device__name=device, name=port) for device, port in cable))
    return {row.name: row for row in rows}


def recable(lab, host, ends):
    """Move a host's cables, in the order of its ports, to these (switch, port) pairs."""
    with host.arranging():
        for far in lab.world.network.cables[host.name].values():
            del lab.world.network.cables[far.device][far.port]
        lab.world.network.cables[host.name].clear()
    for port, (switch, far) in zip(host.data_ports, ends, strict=False):
        lab.cable(host, port, switch, far)
