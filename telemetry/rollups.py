"""Sums samples into longer periods, and removes those past their retention."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from inventory.models import Device, Port
from telemetry import packing
from telemetry.models import Finding, Maintenance, Note, Poll, PortRates, Reboot, Sample
from telemetry.packing import GAP, Columns

# By the seconds that a row covers, 0 being single polls. Each period is made from the one before it.
RETENTION_DAYS: dict[int, float] = settings.COUNTER_RETENTION_DAYS
PERIODS = tuple(RETENTION_DAYS)
# A poll that ended this long ago has been stored.
SETTLES_WITHIN = timedelta(seconds=60)
# Durations and peak rates are stored as whole thousandths.
THOUSAND = 1000
_LARGEST = 2**63 - 1


class Summary(NamedTuple):
    """For each counter: its rise, the milliseconds that the rise covers, and its highest rate."""

    totals: Sequence[int]
    covered: Sequence[int]
    peaks: Sequence[int]


def summary_of(sample: Sample, span: slice | None = None) -> Summary:
    """Of the whole row or a part. A gap covers no time."""
    width = packing.columns_of(sample.layout).width
    span = span or slice(0, width)
    if sample.period:
        thirds = (slice(span.start + first, span.stop + first) for first in (0, width, 2 * width))
        values, count = packing.unpack(sample.data, *thirds), span.stop - span.start
        return Summary(values[:count], values[count : 2 * count], values[2 * count :])
    rises = packing.unpack(sample.data, span)
    covered = [round(sample.seconds * THOUSAND)] * len(rises)
    if GAP in rises:
        covered = [0 if rise == GAP else each for rise, each in zip(rises, covered, strict=True)]
        rises = [max(rise, 0) for rise in rises]
    return Summary(rises, covered, [rise and round(rise * THOUSAND / sample.seconds) for rise in rises])


def kept_since(period: int) -> datetime:
    return timezone.now() - timedelta(days=RETENTION_DAYS[period])


def end_of_period(moment: datetime, period: int) -> datetime:
    return datetime.fromtimestamp(-(-moment.timestamp() // period) * period, UTC)


def maintain() -> None:
    """A device at a time, so that no transaction is long and every query uses the index."""
    for device_id in Device.objects.values_list("pk", flat=True):
        complete = timezone.now() - SETTLES_WITHIN
        rolled = [_roll_up(device_id, finer, period, complete) for finer, period in pairwise(PERIODS)]
        for period, rolled_until in zip(PERIODS, [*rolled, complete], strict=True):
            before = min(kept_since(period), rolled_until)
            Sample.objects.filter(device=device_id, period=period, at__lte=before).delete()


def _roll_up(device_id: int, finer: int, period: int, complete: datetime) -> datetime:
    """Returns the time up to which the finer samples have been summed."""
    until = end_of_period(complete, period) - timedelta(seconds=period)
    own = Sample.objects.filter(device=device_id)
    rolled = own.filter(period=period)
    done = rolled.aggregate(at=Max("at"))["at"] or datetime.fromtimestamp(0, UTC)
    if done < until:
        parts = own.filter(period=finer, at__gt=done, at__lte=until).order_by("at")
        groups = groupby(parts.iterator(), lambda sample: end_of_period(sample.at, period))
        rows = [merge(list(group), period, end) for end, group in groups]
        with transaction.atomic():
            # Another worker may have started on the same work while this one was slow.
            locked = Device.objects.select_for_update(no_key=True).filter(pk=device_id)
            if rows and locked.exists() and not rolled.filter(at__gt=done).exists():
                Sample.objects.bulk_create(rows)
    return until


def merge(parts: list[Sample], period: int, end: datetime) -> Sample:
    layouts = {part.layout: packing.columns_of(part.layout) for part in parts}
    columns = layouts[parts[0].layout]
    summaries = [summary_of(part) for part in parts]
    if len(layouts) > 1:
        columns = _union(list(layouts.values()))
        packing.store_layouts([columns])
        summaries = [
            Summary(*(_rearranged(values, layouts[part.layout], columns) for values in summary))
            for part, summary in zip(parts, summaries, strict=True)
        ]
    totals, covered, peaks = (zip(*rows, strict=True) for rows in zip(*summaries, strict=True))
    values = [*map(sum, totals), *map(sum, covered), *map(max, peaks)]
    notes = Counter(part.note for part in parts if part.note)
    return Sample(
        device_id=parts[0].device_id,
        period=period,
        at=end,
        seconds=period,
        layout=columns.digest,
        note=Note.REBOOT if Note.REBOOT in notes else max(notes, key=notes.__getitem__, default=""),
        data=packing.pack(
            values if max(values, default=0) <= _LARGEST else [min(v, _LARGEST) for v in values],
            columns.stride,
        ),
    )


def _union(layouts: list[Columns]) -> Columns:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for layout in layouts:
        for port, counters in layout.names.items():
            names[port] |= dict.fromkeys(counters)
    return Columns(names.items())


def _rearranged(values: Sequence[int], old: Columns, new: Columns) -> list[int]:
    known = {port: old.of_port(port, values) for port in old.names}
    return [known.get(port, {}).get(name, 0) for port, names in new.names.items() for name in names]


def tidy_up() -> None:
    """Remove what has expired, and what a poll wrote while its device or port was being removed."""
    oldest = kept_since(PERIODS[-1])
    Finding.objects.filter(resolved_at__lt=oldest).delete()
    Reboot.objects.filter(at__lt=oldest).delete()
    Maintenance.objects.filter(until__lte=timezone.now()).delete()
    PortRates.objects.exclude(pk__in=Port.objects.values("pk")).delete()
    removed = list(Poll.objects.exclude(pk__in=Device.objects.values("pk")).values_list("pk", flat=True))
    for model in (Sample, Reboot, Poll):
        model.objects.filter(device__in=removed).delete()
