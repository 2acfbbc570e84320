"""How imports grow: `python manage.py shell -c "from benchmarks import importing; importing.main()"`.

Run it on an empty database, with no worker. An import's figure is the processor time from the upload,
through the preview, to the last audit record. `main(largest=True)` adds the most rows that are allowed.
"""

import time
from collections.abc import Callable
from functools import partial
from resource import RUSAGE_SELF, getrusage
from statistics import median
from unittest.mock import patch
from uuid import uuid4

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from benchmarks.pages import signed_in
from core import jobs
from core.access import PORTAL
from core.models import AuditRecord, Job
from inventory import credentials, ports
from inventory.models import Credential, Fabric, Import, Port
from inventory.sheets import imports, reading, writing

MOST_GROWTH = 12
MOST_SECONDS_FOR_200_DEVICES = 0.45
MOST_SECONDS_FOR_1000_PORTS = 1.5
RUNS = 3


def device_sheet(count: int) -> bytes:
    rows = (
        f"host-{n:06},linux,127.{n >> 16}.{n >> 8 & 255}.{n & 255},Login,DC1,R{n // 40},bench,SN{n:08}\n"
        for n in range(count)
    )
    return ("Name,Platform,Address,Credential,Site,Rack,Tags,Serial\n" + "".join(rows)).encode()


def port_sheet(devices: int, each: int) -> bytes:
    rows = (
        f"host-{n // each:06},p{n % each},{0x020000000000 + n:012x},100G\n" for n in range(devices * each)
    )
    return ("Device,Name,MAC,Speed\n" + "".join(rows)).encode()


def new_fabric() -> Fabric:
    fabric = Fabric.objects.create(name=uuid4().hex)
    credentials.save(PORTAL, Credential(), {"fabric": fabric, "name": "Login", "password": "unused"})
    return fabric


def be_the_worker() -> None:
    for job in Job.objects.filter(kind=imports.JOB, status=Job.Status.QUEUED):
        jobs.run(job.pk)


def through_the_pages(browser: Client, fabric: Fabric, sheet: bytes) -> None:
    url = reverse("import_add", query={"fabric": fabric.pk})
    browser.post(url, {"file": SimpleUploadedFile("sheet", sheet)}, follow=True)
    be_the_worker()
    upload = fabric.imports.latest("id")
    browser.post(reverse("import_confirm", args=[upload.pk]), follow=True)
    be_the_worker()
    upload.refresh_from_db()
    assert upload.status == Import.Status.IMPORTED, (upload.error, imports.lines_of(upload)[:3])


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def audited(fabric: Fabric, action: str) -> int:
    return AuditRecord.objects.filter(fabric_id=fabric.pk, action=action).count()


def import_devices(browser: Client, count: int) -> float:
    fabric = new_fabric()
    taken = seconds(partial(through_the_pages, browser, fabric, device_sheet(count)))
    assert audited(fabric, "device.created") == audited(fabric, "endpoint.created") == count
    return taken


def report(what: str, figure: float, most: float | None = None, unit: str = "s") -> None:
    goal = "" if most is None else f"  (at most {most}: {'met' if figure <= most else 'MISSED'})"
    print(f"{what:48}{figure:8.3f} {unit}{goal}")


def main(*, largest: bool = False) -> None:
    browser = signed_in()
    import_devices(browser, 10)
    taken = {
        count: median(import_devices(browser, count) for _ in range(RUNS)) for count in (200, 1000, 10_000)
    }
    report("Import 200 devices", taken[200], MOST_SECONDS_FOR_200_DEVICES)
    report("Import 1,000 devices", taken[1000])
    report("Import 10,000 devices", taken[10_000])
    report("Growth from 1,000 to 10,000", taken[10_000] / taken[1000], MOST_GROWTH, "x")

    fabric = new_fabric()
    through_the_pages(browser, fabric, device_sheet(1000))
    report("Import 32,000 ports", seconds(partial(through_the_pages, browser, fabric, port_sheet(1000, 32))))
    for kind, table in (("csv", "ports"), ("xlsx", writing.EVERYTHING)):
        export = partial(writing.download, PORTAL, fabric, table, kind)
        report(f"Export {table} as {kind}", seconds(lambda export=export: export().getvalue()))
    for text in ("0200.0000.7cff", "host-000999", "p1", "no such thing"):
        search = partial(browser.get, reverse("search"), {"q": text})
        report(f"Search page for {text}", 1000 * median(seconds(search) for _ in range(9)), unit="ms")
    rows = [(Port(), {"device": device, "name": "extra"}) for device in fabric.devices.all()]
    report("Create 1,000 ports", seconds(partial(ports.save_many, PORTAL, rows)), MOST_SECONDS_FOR_1000_PORTS)
    assert audited(fabric, "port.created") == 33_000

    if largest:
        sheet = port_sheet(1000, reading.MOST_ROWS // 1000)
        through_the_pages(browser, fabric := new_fabric(), device_sheet(1000))
        save = imports._save
        with patch.object(
            imports, "_save", lambda *given: report("Holding the lock", seconds(partial(save, *given)))
        ):
            report("Import 200,000 ports", seconds(partial(through_the_pages, browser, fabric, sheet)))
        report("Peak memory", getrusage(RUSAGE_SELF).ru_maxrss / 1024, unit="MB")
