"""What the tests of spreadsheets share."""

import io

from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from core.access import PORTAL
from inventory import credentials
from inventory.models import Credential, Port
from inventory.sheets import imports, writing

DEVICES = """\
Name,Platform,Address,Port,Credential,Managed,Role,Site,Rack,Tags,Serial,Description
sw-a,nxos,127.0.2.1,2222,Login,yes,,Zürich,R1,"core, side a",FOC1,"Top of rack, left"
h1,windows,127.0.2.11,,Login,,,Zürich,R1,s2d,0042,
pdu,,127.0.2.99,,,no,PDU,Zürich,R2,,,
"""
PORTS = """\
Device,Name,MAC,Speed (Mbps),Description
sw-a,Ethernet1/1,00:1c:73:0a:0b:01,100000,to h1
h1,SLOT 3 Port 1,b8:ce:f6:01:02:03,25000,
"""
CABLES = """\
Device A,Port A,Device B,Port B,Label
sw-a,Ethernet1/1,h1,SLOT 3 Port 1,C-1
sw-a,Ethernet1/48,pdu,eth0,
"""


def add_login(fabric, name="Login"):
    return credentials.save(PORTAL, Credential(), {"fabric": fabric, "name": name, "password": "pw-7c1e5a"})


def files_of(*contents):
    return [
        SimpleUploadedFile(f"sheet{number}", each.encode() if isinstance(each, str) else each)
        for number, each in enumerate(contents, 1)
    ]


def preview(fabric, *contents, actor=PORTAL, **options):
    return imports.start(actor, fabric, files_of(*contents), **options)


def load(fabric, *contents, **options):
    upload = preview(fabric, *contents, confirm=True, **options)
    assert upload.status == "imported", (upload.error, imports.lines_of(upload))
    return upload


def errors(upload):
    assert upload.status == "invalid"
    return [(line.row, line.column, line.message) for line in imports.lines_of(upload)]


def outcomes(upload):
    return {kind: {name: n for name, n in counts.items() if n} for kind, counts in upload.counts.items()}


def workbook(**sheets):
    book, saved = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(saved)
    return saved.getvalue()


def exported(fabric, table=writing.EVERYTHING, kind="xlsx"):
    return writing.download(PORTAL, fabric, table, kind).getvalue()


def contents_of(fabric):
    """The inventory by name, read from the rows themselves."""
    own = (
        "platform",
        "managed",
        "role",
        "site",
        "rack",
        "tags",
        "model",
        "serial",
        "description",
        "noted_address",
    )
    reach = ("controller", "address", "port", "protocol", "credential__name", "legacy_algorithms")
    described = ("kind", "mac", "speed_mbps", "members", "description")
    return {
        "devices": {
            device.name: ([getattr(device, name) for name in own], list(device.endpoints.values_list(*reach)))
            for device in fabric.devices.all()
        },
        "ports": {
            str(port): [port.document[name] for name in described]
            for port in Port.objects.filter(device__fabric=fabric).select_related("device")
        },
        "cables": {frozenset((str(link.a), str(link.b))) for link in fabric.links.select_related()},
        "labels": sorted(fabric.planned_cables.exclude(label="").values_list("label", flat=True)),
    }
