"""Reads one port's history out of the packed rows."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError

from core.text import spreadsheet_cell
from inventory.models import Port
from inventory.parts import name_over_time
from lossless.counters import is_gauge
from telemetry import metrics, packing, rollups
from telemetry.models import Note, Sample
from telemetry.rollups import PERIODS, THOUSAND, Summary

# When the period is left to the portal, it takes the finest that gives no more points than this.
MOST_POLLS, MOST_PERIODS = 1000, 400
MOST_POINTS = 10_000


@dataclass(slots=True)
class Line:
    """One counter, with a value for each point. None is a gap. A gauge has levels for rates, and no totals."""

    rates: list[float | None] = field(default_factory=list)
    peaks: list[float | None] = field(default_factory=list)
    totals: list[int | None] = field(default_factory=list)


@dataclass
class Series:
    """Each point covers the `seconds` that end at its time. A counter that is not reported has no line."""

    port: Port
    since: datetime
    until: datetime
    period: int
    times: list[datetime] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    counters: dict[str, Line] = field(default_factory=dict)


def series_of(
    port: Port, since: datetime, until: datetime, *, period: int | None = None, counters: Sequence[str] = ()
) -> Series:
    """With no `counters`, all that the port reports."""
    interval, span = port.device.fabric.poll_interval_seconds, (until - since).total_seconds()
    if period is None:
        period = next((each for each in PERIODS if _suits(each, since, span, interval)), PERIODS[-1])
    if span / (period or interval) > MOST_POINTS:
        raise ValidationError(
            {"since": f"That is over {MOST_POINTS:,} points. Ask for less, or a longer period."}
        )
    samples = list(_samples(port.device_id, since, until, period))
    name_at = name_over_time(port)
    # Each sample's layout, and what the port was called then.
    keys = [(sample.layout, name_at(sample.at)) for sample in samples]
    reported = {(layout, name): packing.columns_of(layout).names.get(name, ()) for layout, name in set(keys)}
    wanted = counters or sorted({name for names in reported.values() for name in names})
    recipes = {
        key: {counter: places for counter in wanted if (places := metrics.places_of(counter, names))}
        for key, names in reported.items()
    }
    lines = {counter: Line() for counter in wanted if any(counter in each for each in recipes.values())}
    series = Series(port, since, until, period, counters=lines)
    nothing = Summary((), (), ())
    for sample, (layout, name) in zip(samples, keys, strict=True):
        began = sample.at - timedelta(seconds=sample.seconds)
        if series.times and (hole := (began - series.times[-1]).total_seconds()) > interval:
            _add_point(series, began, hole, Note.MISSED, nothing, {})
        place = packing.columns_of(layout).spans.get(name)
        summary = rollups.summary_of(sample, place) if place else nothing
        # A row's note may be about another of the device's ports.
        whole = place and min(summary.covered, default=0) >= max(1, (sample.seconds - interval) * THOUSAND)
        note = sample.note if sample.note == Note.REBOOT or not whole else ""
        _add_point(series, sample.at, sample.seconds, note, summary, recipes[layout, name])
    return series


def _suits(period: int, since: datetime, span: float, interval: int) -> bool:
    few_enough = span / period <= MOST_PERIODS if period else span / interval <= MOST_POLLS
    return few_enough and since >= rollups.kept_since(period)


def _samples(device_id: int, since: datetime, until: datetime, period: int) -> Iterator[Sample]:
    """What has not been rolled up yet comes from the finer periods."""
    for each in reversed(PERIODS[: PERIODS.index(period) + 1]):
        last = until + timedelta(seconds=each, microseconds=-1) if each else until
        rows = Sample.objects.filter(device=device_id, period=each, at__gt=since, at__lte=last)
        for sample in rows.order_by("at")[:MOST_POINTS]:
            since = sample.at
            yield sample


def _add_point(
    series: Series, at: datetime, seconds: float, note: str, summary: Summary, recipe: dict[str, list[int]]
) -> None:
    series.times.append(at)
    series.seconds.append(round(seconds, 3))
    series.notes.append(note)
    for counter, line in series.counters.items():
        places = recipe.get(counter)
        rate = peak = total = None
        if places and all(summary.covered[place] for place in places):
            total = sum(summary.totals[place] for place in places)
            rate = round(
                sum(summary.totals[place] * THOUSAND / summary.covered[place] for place in places), 3
            )
            peak = max(rate, *(summary.peaks[place] / THOUSAND for place in places))
            if is_gauge(counter):
                rate, peak, total = round(rate), round(peak), None
        line.rates.append(rate)
        line.peaks.append(peak)
        line.totals.append(total)


def as_csv(*all_series: Series) -> str:
    """With more than one series, each row starts with its device and port."""
    names = list(dict.fromkeys(name for series in all_series for name in series.counters))
    place = ["device", "port"] if len(all_series) > 1 else []
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        [*place, "time", "seconds", "note", *(f"{name} {kind}" for name in names for kind in _kinds(name))]
    )
    for series in all_series:
        blank = Line(*[[None] * len(series.times)] * 3)  # type: ignore[arg-type]
        columns: list[Sequence[float | None]] = []
        for name in names:
            line = series.counters.get(name, blank)
            columns += (line.rates, line.peaks, line.totals)[: len(_kinds(name))]
        start = [spreadsheet_cell(each) for each in (series.port.device.name, series.port.name) if place]
        times = (at.isoformat(timespec="milliseconds") for at in series.times)
        rows = zip(times, series.seconds, series.notes, *columns, strict=True)
        writer.writerows([*start, *row] for row in rows)
    return text.getvalue()


def _kinds(counter: str) -> tuple[str, ...]:
    return ("level", "peak") if is_gauge(counter) else ("per_second", "peak", "total")
