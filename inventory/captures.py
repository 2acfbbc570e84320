"""Actions on captures: redacted recordings of what a device answers to its driver's reads."""

from contextlib import closing

from django.http import Http404, HttpResponse
from django.utils import timezone
from django.utils.text import slugify

from core import audit, downloads, jobs
from core.access import PORTAL, Actor, Right
from core.errors import Conflict
from core.models import Job
from drivers import recording
from drivers.access import Access, Channel
from drivers.errors import Unreachable
from drivers.recording import Recording
from inventory import connections
from inventory.models import Capture, Device

JOB = "capture"


def start(actor: Actor, device: Device) -> Job:
    """Queue a capture, which replaces the device's last one."""
    _authorise(actor, device)
    with audit.action():
        audit.record(actor, "device.capture_requested", device)
        return jobs.enqueue(JOB, fabric_id=device.fabric_id, subject_id=device.pk, actor=actor)


def take(actor: Actor, device: Device) -> Recording:
    """Record now, storing nothing but the audit record. Raises one of `drivers.errors`."""
    _authorise(actor, device)
    secrets: list[str] = []

    def connect(access: Access) -> Channel:
        secrets.extend((access.password, access.second_secret))
        return device.driver.connect(access)

    with closing(connections.connect(device, connect)) as channel:
        taken = recording.record(device.driver, channel, secrets=secrets)
    audit.record(actor, "device.captured", device, after={"commands": len(taken.exchanges)})
    return taken


def take_and_keep(device: Device) -> Recording:
    if device.endpoint is None or not device.platform:
        raise Unreachable(f"{device} was edited before it could be captured.")
    taken = take(PORTAL, device)
    with audit.action():
        if Device.objects.filter(pk=device.pk).exists():
            Capture.objects.update_or_create(
                device=device, defaults={"text": taken.text(), "at": timezone.now()}
            )
    return taken


def download(actor: Actor, device: Device) -> HttpResponse:
    """A recording holds the whole configuration, which is more than a viewer sees."""
    actor.require(Right.OPERATE, device.fabric_id)
    capture = Capture.objects.filter(device=device).first()
    if capture is None:
        raise Http404("The device has not been captured yet.")
    audit.record(actor, "device.capture_downloaded", device)
    return downloads.text_file(capture.text, file_name(device))


def file_name(device: Device) -> str:
    return f"{slugify(device.name) or device.pk}.recording.txt"


def _authorise(actor: Actor, device: Device) -> None:
    actor.require(Right.OPERATE, device.fabric_id)
    if device.endpoint is None:
        raise Conflict(f"{device} has no address, so there is nothing to record.")
    if not device.platform:
        raise Conflict(f"The platform of {device} is not known yet. Test its access, or choose one.")
