"""Runs a diagnostic on the worker, and puts its result in words."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.utils import timezone

from core import audit
from core.access import PORTAL
from core.errors import Conflict
from core.models import Job
from core.text import storable
from drivers.diagnostics import Echo, End, Transcript
from drivers.errors import DeviceError
from inventory import connections
from inventory.models import Device
from inventory.snapshots import snapshot_of
from lossless.headroom import LARGEST_ROCE_PACKET
from lossless.wording import listed
from telemetry import diagnostics
from telemetry.models import Diagnostic

# An ordinary ping, a standard frame and the largest RoCE packet: with the MTU, they bracket a small hop.
PING_SIZES = (84, 1500, LARGEST_ROCE_PACKET)
NOTABLE_PERCENT = 20
FIGURES = {
    "gigabits": ("Bandwidth", "Gb/s"),
    "typical_us": ("Typical latency", "µs"),
    "average_us": ("Average", "µs"),
    "p99_us": ("99th percentile", "µs"),
    "worst_us": ("Worst", "µs"),
}


class Verdict(NamedTuple):
    good: bool
    summary: str
    figures: dict[str, Any] = {}


def run(pk: int) -> None:
    test = Diagnostic.objects.filter(pk=pk).first()
    if test is None:
        return
    Diagnostic.objects.filter(pk=pk).update(status=Diagnostic.Status.RUNNING)
    transcript = Transcript()
    try:
        with ExitStack() as open_channels:
            verdict = _attempt(test, transcript, open_channels)
    except (DeviceError, Conflict) as error:
        verdict = Verdict(False, str(error))
    except ValidationError as error:
        verdict = Verdict(False, " ".join(error.messages))
    _finish(pk, verdict, str(transcript))


def interrupted(job: Job) -> None:
    _finish(job.subject_id, Verdict(False, job.error), "")


def change_from_baseline(test: Diagnostic, figure: str) -> float | None:
    """In percent."""
    baseline = test.baseline_figures.get(figure)
    return 100 * (test.figures[figure] / baseline - 1) if baseline else None


def is_worse(test: Diagnostic) -> bool:
    """Whether it fell further behind its baseline than other traffic usually explains."""
    if not test.baseline_figures:
        return False
    figure = _headline(test.figures)
    change = change_from_baseline(test, figure) or 0
    return (-change if figure == "gigabits" else change) >= NOTABLE_PERCENT


def _attempt(test: Diagnostic, transcript: Transcript, open_channels: ExitStack) -> Verdict:
    if timezone.now() - test.created_at > diagnostics.LONGEST_WAIT:
        raise Conflict("No worker took this up in time, so it was not run.")
    tools = test.source.driver.diagnostics if test.source.platform else None
    if tools is None:
        raise Conflict(f"{test.source} can no longer run tests.")
    if test.kind == Diagnostic.Kind.BUNDLE:
        missing = tools.collect(
            open_channels.enter_context(closing(connections.connect(test.source))), transcript
        )
        lacking = f" Not installed: {listed(missing, 10)}." if missing else ""
        return Verdict(True, f"Kept the output of {len(transcript.parts)} commands.{lacking}")

    diagnostics.require_quiet(test)
    snapshot = snapshot_of(test.fabric)
    near, far = diagnostics.addresses_for(test, snapshot)
    assert test.network and test.destination

    def end(device: Device, place: tuple[str, str]) -> End:
        channel = open_channels.enter_context(closing(connections.connect(device)))
        return End(channel, snapshot.states[device.name], *place)

    if test.kind == Diagnostic.Kind.PING:
        mtu = test.network.profile.design.mtu
        sizes = [*(size for size in PING_SIZES if size < mtu), mtu]
        return _judge_pings(test, tools.ping(end(test.source, near), far[1], sizes, transcript))
    client, server = end(test.source, near), end(test.destination, far)
    if test.kind == Diagnostic.Kind.BANDWIDTH:
        figures = tools.measure_rdma("bandwidth", client, server, test.seconds, transcript)
    else:
        figures = tools.measure_rdma("latency", client, server, test.seconds, transcript)
    headline = _headline(figures)
    label, unit = FIGURES[headline]
    return Verdict(True, f"{label} {figures[headline]:g} {unit}.", figures)


def _headline(figures: dict[str, Any]) -> str:
    return next(name for name in FIGURES if name in figures)


def _judge_pings(test: Diagnostic, echoes: Sequence[Echo]) -> Verdict:
    figures = {"pings": [echo._asdict() for echo in echoes]}
    passing = max((echo.size for echo in echoes if echo.received), default=0)
    blocked = next((echo for echo in echoes if echo.size > passing), None)
    if not passing:
        return Verdict(False, f"{test.destination} answers no ping, of any size.", figures)
    if blocked:
        why = f"{test.source} refuses to send them" if blocked.too_long else "a port on the path drops them"
        return Verdict(False, f"Packets of {passing} bytes pass, but not of {blocked.size}: {why}.", figures)
    if lost := sum(max(echo.sent - echo.received, 0) for echo in echoes):
        return Verdict(False, f"Packets of {passing} bytes pass, but pings were lost: {lost}.", figures)
    return Verdict(True, f"Packets of {passing} bytes pass both ways.", figures)


def _finish(pk: int, verdict: Verdict, transcript: str) -> None:
    with audit.action():
        test = Diagnostic.objects.filter(pk=pk, finished_at=None).first()
        if test is None:
            return
        test.status = Diagnostic.Status.SUCCEEDED if verdict.good else Diagnostic.Status.FAILED
        test.summary, test.transcript = storable(verdict.summary), storable(transcript)
        test.figures, test.finished_at = verdict.figures, timezone.now()
        if test.can_be_baseline:
            baseline = test.same_test().filter(is_baseline=True).first()
            test.is_baseline, test.baseline_figures = baseline is None, baseline.figures if baseline else {}
            if (change := change_from_baseline(test, _headline(test.figures))) is not None:
                test.summary += f" That is {change:+.0f}% on the baseline."
        test.save()
        audit.record(PORTAL, "device.diagnostic_finished", test.source, detail=f"{test}: {test.summary}")
