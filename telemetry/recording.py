"""Writes the results of many polls in one transaction."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import orjson
from django.db import connection, transaction

from core import jobs
from core.text import storable
from inventory import fabrics
from telemetry import metrics, packing, stalls
from telemetry.meter import Reading
from telemetry.models import Poll, PortRates, Reboot, Sample
from telemetry.watch import Polled, Target

Figures = dict[int, tuple[float | None, ...]]

_FIELDS = (*metrics.FIGURES, "load")
_NO_FIGURES = (None,) * len(_FIELDS)


class Recorder:
    """Remembers what it stored, so that a port whose rates have not moved costs no write."""

    def __init__(self) -> None:
        self._figures: dict[int, Figures] = {}
        self._layouts: dict[int, str] = {}
        self._stalled: dict[int, set[str]] = {}

    def forget(self, device_id: int) -> None:
        self._figures.pop(device_id, None)
        self._layouts.pop(device_id, None)
        self._stalled.pop(device_id, None)

    def record(self, batch: Sequence[Polled]) -> None:
        samples, reboots = [], []
        polls: dict[int, Poll] = {}
        errors: dict[int, str] = {}
        layouts: dict[int, packing.Columns] = {}
        figures: dict[int, Figures] = {}
        new_layouts = []
        for polled in batch:
            pk, reading = polled.target.device.pk, polled.reading
            errors.pop(pk, None)
            if reading is None:
                errors[pk] = storable(polled.error)
                continue
            row = {"device_id": pk, "at": reading.at, "seconds": reading.seconds, "note": reading.note}
            row |= {
                "layout": reading.columns.digest,
                "data": packing.pack(reading.rises, reading.columns.stride),
            }
            samples.append(Sample(period=0, **row))
            polls[pk] = Poll(problems=storable(polled.problems), **row)
            if polled.refresh_seconds:
                polls[pk].holds_until = reading.at + timedelta(seconds=polled.refresh_seconds)
            layouts[pk], figures[pk] = reading.columns, dict(_figures(polled.target, reading))
            if self._layouts.get(pk) != reading.columns.digest:
                new_layouts.append(reading.columns)
            if reading.rebooted_at:
                reboots.append(Reboot(device_id=pk, at=reading.rebooted_at))
        moved = [
            (port_id, *rates)
            for pk, by_port in figures.items()
            for port_id, rates in by_port.items()
            if self._figures.get(pk, {}).get(port_id) != rates
        ]
        with transaction.atomic():
            packing.store_layouts(new_layouts)
            Sample.objects.bulk_create(samples)
            Reboot.objects.bulk_create(reboots)
            _upsert(
                list(polls.values()),
                ["at", "holds_until", "seconds", "note", "layout", "data", "problems", "error"],
            )
            _upsert([Poll(device_id=pk, error=error) for pk, error in errors.items()], ["error"])
            _store_rates(moved)
        self._figures |= figures
        self._layouts |= {pk: columns.digest for pk, columns in layouts.items()}
        for device in (polled.target.device for polled in batch if polled.wants_read):
            jobs.enqueue("discover", fabric_id=device.fabric_id, subject_id=device.pk)
        for fabric_id in {
            each.target.device.fabric_id for each in batch if self._newly_stalled(each, figures)
        }:
            fabrics.reevaluate(fabric_id)

    def _newly_stalled(self, polled: Polled, figures: dict[int, Figures]) -> bool:
        """A pause storm must not wait up to an interval for the next evaluation."""
        target, pk = polled.target, polled.target.device.pk
        if polled.reading is None:
            return False
        before = self._stalled.get(pk, set())
        self._stalled[pk] = {
            port
            for port, speed in target.speeds_mbps.items()
            if port in target.port_ids
            and stalls.looks_stalled(
                polled.reading, port, figures[pk].get(target.port_ids[port], _NO_FIGURES), speed
            )
        }
        return not self._stalled[pk] <= before


def _figures(target: Target, reading: Reading) -> Iterator[tuple[int, tuple[float | None, ...]]]:
    columns = reading.columns
    for port, port_id in target.port_ids.items():
        if span := columns.spans.get(port):
            figures = metrics.figures_of(columns.names[port], reading.rises[span], reading.seconds)
            yield port_id, (*figures, metrics.load_of(figures, target.speeds_mbps.get(port)))
        else:
            yield port_id, _NO_FIGURES


def _upsert(rows: list[Poll], fields: list[str]) -> None:
    Poll.objects.bulk_create(rows, update_conflicts=True, unique_fields=["pk"], update_fields=fields)


def _store_rates(rows: list[tuple[float | None, ...]]) -> None:
    """Each row is a port's id and its figures. Through the ORM, 2,000 a second would cost more than polling."""
    if not rows:
        return
    names = _FIELDS
    insert = f"INSERT INTO {PortRates._meta.db_table} (port_id, {', '.join(names)})"
    update = "ON CONFLICT (port_id) DO UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in names)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            arrays = [f"{{{orjson.dumps(column).decode()[1:-1]}}}" for column in zip(*rows, strict=True)]
            cursor.execute(
                f"{insert} SELECT * FROM unnest(%s::bigint[]{', %s::float8[]' * len(names)}) {update}", arrays
            )
        else:
            cursor.executemany(f"{insert} VALUES (%s{', %s' * len(names)}) {update}", rows)
