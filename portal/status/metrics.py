"""What Prometheus is told. A value that is stale or not reported is absent, never 0."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from django.db.models import Count

from core.access import Actor
from inventory.models import Device, Fabric
from lossless.findings import Severity
from portal.status import condition
from portal.status.exposition import escaped, gauge, labels
from provisioning.models import Change, Status
from telemetry import health, snapshots
from telemetry.models import Finding, Maintenance, PortRates

# The name and meaning of each field of `PortRates`.
PORT_RATES = {
    "rx_bytes": ("receive_bytes", "Bytes received"),
    "tx_bytes": ("transmit_bytes", "Bytes sent"),
    "rx_pause": ("receive_pause_frames", "Pause frames received"),
    "tx_pause": ("transmit_pause_frames", "Pause frames sent"),
    "ecn_marks": ("ecn_marks", "Packets marked with ECN, or received with a mark"),
    "cnp": ("congestion_notifications", "Congestion notifications sent and handled"),
    "drops": ("drops", "Packets dropped in either direction"),
    "errors": ("errors", "Errors in either direction"),
}


def of_fabrics(fabrics: list[Fabric], *, ports: bool) -> Iterator[bytes]:
    names = {fabric.pk: labels(fabric=fabric.name) for fabric in fabrics}
    yield from _health(fabrics, names)
    yield _changes(names)
    yield from _devices(fabrics, names, ports=ports)


def _timestamp(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def _health(fabrics: list[Fabric], names: dict[int, str]) -> Iterator[bytes]:
    healths = health.of_fabrics(fabrics)
    fresh = {pk: each for pk, each in healths.items() if not each.stale}
    yield gauge(
        "fabric_status",
        "1 for the fabric's present health, which is unknown while its checks do not run.",
        (
            (f"{names[pk]},{labels(status=status)}", status == (each.status if pk in fresh else "unknown"))
            for pk, each in healths.items()
            for status in get_args(health.Status)
        ),
    )
    yield gauge(
        "fabric_evaluation_timestamp_seconds",
        "When the checks last ran.",
        ((names[pk], _timestamp(each.evaluated_at)) for pk, each in healths.items()),
    )
    yield gauge(
        "fabric_open_findings",
        "Open findings.",
        (
            (f"{names[pk]},{labels(severity=severity)}", getattr(each, severity))
            for pk, each in fresh.items()
            for severity in Severity
        ),
    )
    for name, meaning, column in (
        ("fabric_set_aside_findings", "Findings that are accepted or in maintenance.", "set_aside"),
        ("fabric_passed_checks", "Checks that passed, counted once for each device.", "passed"),
        ("fabric_unknown_checks", "Checks that could not run, counted once for each device.", "not_checked"),
    ):
        yield gauge(name, meaning, ((names[pk], getattr(each, column)) for pk, each in fresh.items()))
    rows = Finding.objects.open().filter(fabric__in=fresh).order_by()
    yield gauge(
        "device_open_findings",
        "Open findings by check. There is a series only while there are any.",
        (
            (f"{names[pk]},{labels(device=device, code=code, severity=severity)}", count)
            for pk, device, code, severity, count in rows.values_list(
                "fabric", "device__name", "code", "severity"
            ).annotate(Count("pk"))
        ),
    )


def _changes(names: dict[int, str]) -> bytes:
    rows = Change.objects.filter(fabric__in=names).order_by().values_list("fabric", "status")
    counts = Counter({(pk, status): count for pk, status, count in rows.annotate(Count("pk"))})
    return gauge(
        "changes",
        "Changes by their present status.",
        (
            (f"{fabric},{labels(status=status)}", counts[pk, status])
            for pk, fabric in names.items()
            for status in Status.values
        ),
    )


def _devices(fabrics: list[Fabric], names: dict[int, str], *, ports: bool) -> Iterator[bytes]:
    columns = ("pk", "fabric", "name", "platform", "model", "version", "read_at", "poll__at", "poll__error")
    rows = (
        Device.objects.filter(fabric__in=names)
        .order_by()
        .values_list(*columns, "poll__holds_until", named=True)
    )
    devices = {f"{names[row.fabric]},{labels(device=row.name)}": row for row in rows}
    fresh_since = {fabric.pk: snapshots.fresh_since(fabric) for fabric in fabrics}
    fresh = {
        row.pk: own
        for own, row in devices.items()
        if row.poll__at and (row.poll__holds_until or row.poll__at) >= fresh_since[row.fabric]
    }
    maintained = set(Maintenance.objects.current().values_list("device", flat=True))
    yield gauge(
        "device_info",
        "Always 1. The labels describe the device.",
        (
            (f"{own},{labels(platform=row.platform, model=row.model, version=row.version)}", 1)
            for own, row in devices.items()
        ),
    )
    yield gauge(
        "device_up",
        "1 if the latest poll succeeded and is recent. Absent for a device that was never polled.",
        (
            (own, row.pk in fresh and not row.poll__error)
            for own, row in devices.items()
            if row.poll__at or row.poll__error
        ),
    )
    yield gauge(
        "device_in_maintenance",
        "1 while the device is in maintenance.",
        ((own, row.pk in maintained) for own, row in devices.items()),
    )
    for name, what, column in (("read", "settings", "read_at"), ("poll", "counters", "poll__at")):
        times = ((own, _timestamp(getattr(row, column))) for own, row in devices.items())
        yield gauge(f"device_{name}_timestamp_seconds", f"When the device's {what} were last read.", times)
    if ports:
        yield from _ports(names, fresh)


def _ports(names: dict[int, str], fresh: dict[int, str]) -> Iterator[bytes]:
    rates = PortRates.objects.filter(port__device__fabric__in=names, port__present=True)
    rows = [row for row in rates.values_list(*PORT_RATES, "port__device", "port__name") if row[-2] in fresh]
    own = [f'{fresh[row[-2]]},port="{escaped(row[-1])}"' for row in rows]
    for place, (name, meaning) in enumerate(PORT_RATES.values()):
        samples = zip(own, [row[place] for row in rows], strict=True)
        yield gauge(f"port_{name}_per_second", f"{meaning}, per second between the last two polls.", samples)


def of_portal(actor: Actor) -> Iterator[bytes]:
    portal = condition.of_portal(actor)
    fabrics = {labels(fabric=each.name): each for each in portal.fabrics}
    yield gauge("portal_healthy", "1 if the portal keeps up with its work.", [("", not portal.problems)])
    yield gauge(
        "processes",
        "Live processes by role.",
        ((labels(role=role), count) for role, count in portal.processes.items()),
    )
    for name, meaning, column in (
        ("fabric_workers", "Live workers that serve the fabric.", "workers"),
        ("poll_interval_seconds", "How often counters are to be read.", "interval_seconds"),
        ("poll_lag_seconds", "How overdue the slowest poll is, among devices that answer.", "lag_seconds"),
    ):
        yield gauge(name, meaning, ((own, getattr(each, column)) for own, each in fabrics.items()))
    yield gauge(
        "polled_devices",
        "Devices by how their polling goes.",
        (
            (f"{own},{labels(state=state)}", getattr(each, state))
            for own, each in fabrics.items()
            for state in condition.POLL_STATES
        ),
    )
    yield gauge(
        "jobs",
        "Jobs that are due and waiting, or running.",
        (
            (labels(state=state), sum(getattr(each, state) for each in portal.queues))
            for state in ("waiting", "running")
        ),
    )
    longest = max((each.longest_wait_seconds for each in portal.queues), default=0)
    for name, meaning, value in (
        ("job_wait_seconds", "How long the oldest waiting job has been due.", longest),
        ("alerts_waiting", "Messages that their destinations have not taken yet.", portal.alerts_waiting),
        ("alert_wait_seconds", "The age of the oldest waiting message.", portal.alerts_longest_wait_seconds),
    ):
        yield gauge(name, meaning, [("", value)])
