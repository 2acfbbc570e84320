"""Words for how access to a device stands, and what to do about it."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from core.access import Actor
from core.models import Job
from inventory import credentials, devices
from inventory.models import Device

READ_JOBS = ("test_access", "discover")
SUCCESS_SHOWN_FOR = timedelta(minutes=1)


class Failure(NamedTuple):
    title: str
    advice: str


FAILURES = {
    "unreachable": Failure(
        "Unreachable",
        "Check the address, port and protocol, that the service is running, "
        "and that no firewall stands between the portal's worker and the device.",
    ),
    "identity": Failure(
        "Key or certificate not confirmed",
        "Compare the fingerprint with the one on the device's own console. "
        "If they differ, something else is answering at this address: do not confirm it.",
    ),
    "login": Failure(
        "Login rejected",
        "Correct the credential, then test access again. To spare the account, the portal does not retry by itself.",
    ),
    "permission": Failure(
        "Permission denied",
        "The login worked, but the account may not read the settings. "
        "Give it a role that can, or choose another credential. "
        "A sudo or enable password goes in the credential's second secret.",
    ),
    "jump_host": Failure(
        "Jump host failed",
        "An admin can confirm its key or correct its login, under Credentials, Jump hosts.",
    ),
    "secret": Failure(
        "Secret not found",
        "The credential refers to a variable or file, which each of the fabric's workers must have.",
    ),
    "platform": Failure("Platform not recognised", "Edit the device and choose its platform."),
    "unreadable": Failure("Replies not understood", "Check that the platform is the right one."),
    "rejected": Failure("Command rejected", "Check that the platform is the right one."),
}


def reads() -> QuerySet[Job]:
    """Newest first."""
    return Job.objects.filter(kind__in=READ_JOBS)


def standing(actor: Actor, device: Device) -> dict[str, Any]:
    """What `inventory/access.html` shows."""
    if device.endpoint is None:
        return {}
    endpoints = {each.controller: each for each in device.endpoints.all()}
    rejected = (each for each in endpoints.values() if each.login_rejected)
    endpoint = next(rejected, None) or devices.awaiting_key(device)
    job = reads().filter(subject_id=device.pk).exclude(requested_by="").first()
    ended = job and job.finished_at and timezone.now() - job.finished_at < SUCCESS_SHOWN_FOR
    return {
        "endpoint": endpoint,
        "endpoints": {
            number: endpoints.get(number) for number in range(1, devices.controllers_of(device) + 1)
        },
        "job": job,
        "busy": job is not None and not job.finished,
        "just_ended": ended,
        "failure": FAILURES.get(device.error_kind),
        "key_waits": device.error_kind == "identity" and endpoint.key_waits,
        "may_confirm": devices.may_confirm(actor, endpoint),
        "may_edit_credential": actor.can(
            credentials.right_to_alter(actor, endpoint.credential), device.fabric_id
        ),
    }
