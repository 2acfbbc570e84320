"""Bulk writes. Each must leave its rows, and a record of each in the audit log or the change log."""

import csv
import io
from collections.abc import Callable
from itertools import count, cycle, islice
from typing import Any
from urllib.parse import urlsplit

from requests import Response

from benchmarks.versus.measuring import Side
from benchmarks.versus.netbox.site import Site

_serials = count()


def _side(site: Site, kind: str, rows: int, send: Callable[[list[str]], Response]) -> Side:
    expected: list[int] = []

    def counts() -> list[int]:
        return [site.count(site.tables.rows[kind]), site.count(site.tables.records[kind])]

    def prepare() -> None:
        site.finish_jobs()
        expected[:] = [before + rows for before in counts()]

    def check(reply: Response) -> int:
        assert counts() == expected, f"{site.name} has {counts()} {kind} rows and records, not {expected}"
        return len(reply.content)

    return Side(
        name=site.name,
        prepare=prepare,
        work=lambda: send([f"new{serial:06}" for serial in islice(_serials, rows)]),
        settle=site.finish_jobs,
        check=check,
        pids=site.pids,
    )


def create_ports(ours: Site, theirs: Site, estate: dict[str, Any], rows: int) -> list[Side]:
    def post(site: Site, path: str, names: list[str], **fields: Any) -> Response:
        ports = [
            {"device": device["id"], "name": name, "description": "Spare", **fields}
            for name, device in zip(names, cycle(estate["devices"]))
        ]
        return site.api.post(path, json=ports)

    def to_ours(names: list[str]) -> Response:
        return post(ours, "/api/v1/ports/bulk/", names, kind="physical", speed_mbps=25_000)

    def to_theirs(names: list[str]) -> Response:
        return post(theirs, "/api/dcim/interfaces/", names, type="25gbase-x-sfp28", speed=25_000_000)

    return [_side(ours, "port", rows, to_ours), _side(theirs, "port", rows, to_theirs)]


def import_devices(ours: Site, theirs: Site, fabric: int, rows: int) -> list[Side]:
    """Through the pages, up to the one that shows the result. Ours has a preview on the way."""

    def to_ours(names: list[str]) -> Response:
        file = _sheet(names, model="Example server")
        preview = ours.browser.submit(f"/imports/add/?fabric={fabric}", files={"file": file})
        return ours.browser.submit(f"{urlsplit(preview.url).path}confirm/")

    def to_theirs(names: list[str]) -> Response:
        file = _sheet(
            names, device_type="Example server", manufacturer="Example", role="host", status="active"
        )
        fields = {"import_method": "upload", "format": "csv", "csv_delimiter": ","}
        return theirs.browser.submit("/dcim/devices/import/", fields, files={"upload_file": file})

    return [_side(ours, "device", rows, to_ours), _side(theirs, "device", rows, to_theirs)]


def _sheet(names: list[str], **columns: str) -> tuple[str, str]:
    shared, text = {"platform": "linux", "site": "DC1", "rack": "R1", **columns}, io.StringIO()
    rows = ([name, f"SN-{name}", *shared.values()] for name in names)
    csv.writer(text).writerows([["name", "serial", *shared], *rows])
    return "devices.csv", text.getvalue()
