"""Writes the results of many polls in one transaction."""

from collections.abc import Iterator, Sequence

from django.db import transaction

from core import jobs
from core.text import storable
from telemetry import metrics, packing
from telemetry.meter import Reading
from telemetry.models import Poll, PortRates, Reboot, Sample
from telemetry.watch import Polled, Target

Figures = dict[int, tuple[float | None, ...]]

_NO_FIGURES = (None,) * len(metrics.FIGURES)


class Recorder:
    """Remembers what it stored, so that a port whose rates have not moved costs no write."""

    def __init__(self) -> None:
        self._figures: dict[int, Figures] = {}
        self._layouts: dict[int, str] = {}

    def forget(self, device_id: int) -> None:
        self._figures.pop(device_id, None)
        self._layouts.pop(device_id, None)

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
            row |= {"layout": reading.columns.digest, "data": packing.pack(reading.rises)}
            samples.append(Sample(period=0, **row))
            polls[pk] = Poll(problems=storable(polled.problems), **row)
            layouts[pk], figures[pk] = reading.columns, dict(_figures(polled.target, reading))
            if self._layouts.get(pk) != reading.columns.digest:
                new_layouts.append(reading.columns)
            if reading.rebooted_at:
                reboots.append(Reboot(device_id=pk, at=reading.rebooted_at))
        moved = [
            PortRates(port_id=port_id, **dict(zip(metrics.FIGURES, rates, strict=True)))
            for pk, by_port in figures.items()
            for port_id, rates in by_port.items()
            if self._figures.get(pk, {}).get(port_id) != rates
        ]
        with transaction.atomic():
            packing.store_layouts(new_layouts)
            Sample.objects.bulk_create(samples)
            Reboot.objects.bulk_create(reboots)
            _upsert(list(polls.values()), ["at", "seconds", "note", "layout", "data", "problems", "error"])
            _upsert([Poll(device_id=pk, error=error) for pk, error in errors.items()], ["error"])
            _upsert(moved, list(metrics.FIGURES))
        self._figures |= figures
        self._layouts |= {pk: columns.digest for pk, columns in layouts.items()}
        for device in (polled.target.device for polled in batch if polled.wants_read):
            jobs.enqueue("discover", fabric_id=device.fabric_id, subject_id=device.pk)


def _figures(target: Target, reading: Reading) -> Iterator[tuple[int, tuple[float | None, ...]]]:
    columns = reading.columns
    for port, port_id in target.port_ids.items():
        if span := columns.spans.get(port):
            yield port_id, metrics.figures_of(columns.names[port], reading.rises[span], reading.seconds)
        else:
            yield port_id, _NO_FIGURES


def _upsert(rows: list[Poll] | list[PortRates], fields: list[str]) -> None:
    if rows:
        type(rows[0]).objects.bulk_create(
            rows,  # type: ignore[arg-type]
            update_conflicts=True,
            unique_fields=["pk"],
            update_fields=fields,
        )
