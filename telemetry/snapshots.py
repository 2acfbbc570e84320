"""Adds the latest counters to a fabric's snapshot."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db.models.functions import Coalesce
from django.utils import timezone

from inventory import snapshots
from inventory.models import Fabric
from lossless.snapshot import Activity, Snapshot
from telemetry.models import Poll
from telemetry.packing import columns_of, unpack


def fresh_since(fabric: Fabric) -> datetime:
    """A reading from before this moment no longer says what a port is doing."""
    intervals = snapshots.STALE_AFTER_INTERVALS
    return timezone.now() - timedelta(seconds=fabric.poll_interval_seconds * intervals)


def ages_from(poll: str = "") -> Coalesce:
    """The moment to compare with `fresh_since`. `poll` leads to the poll, as in "device__poll__"."""
    return Coalesce(f"{poll}holds_until", f"{poll}at")


def fresh_polls(fabric: Fabric, **lookups: Any) -> dict[str, Poll]:
    own = Poll.objects.filter(device__fabric=fabric, **lookups).select_related("device")
    polls = own.alias(ages_from=ages_from()).filter(ages_from__gte=fresh_since(fabric))
    return {poll.device.name: poll for poll in polls}


def snapshot_of(fabric: Fabric, polls: Iterable[Poll] | None = None) -> Snapshot:
    activity = activity_of(fresh_polls(fabric).values() if polls is None else polls)
    return snapshots.snapshot_of(fabric).replace(activity=activity)


def activity_of(polls: Iterable[Poll]) -> dict[str, Activity]:
    activity = {}
    for poll in polls:
        columns, row = columns_of(poll.layout), unpack(poll.data)
        ports = {port: rises for port in columns.names if (rises := columns.of_port(port, row))}
        if ports:
            # Validating would copy every counter of the fabric, on every evaluation.
            activity[poll.device.name] = Activity.model_construct(seconds=poll.seconds, ports=ports)  # type: ignore[arg-type]
    return activity
