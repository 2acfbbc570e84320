"""Files as people save them, cells as people spell them, and the limits."""

import csv
import io
import zipfile
from datetime import date

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from core import exports
from core.access import PORTAL
from inventory.sheets import cells, reading
from inventory.sheets.reading import File
from tests.inventory.sheets import DEVICES, errors, preview, workbook

ROWS = list(csv.reader(io.StringIO(DEVICES)))


def written(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read(content):
    files = [File("x", content.encode() if isinstance(content, str) else content)]
    reading.unpacked_size(files)
    [table] = reading.read(files).tables
    return table.kind, table.fields, [row for _, row in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("\ufeff" + written(), id="byte-order mark"),
        pytest.param(written(lineterminator="\r"), id="old Mac line ends"),
        pytest.param("sep=;\n" + written(delimiter=";"), id="semicolons"),
        pytest.param(written().replace("ü", "u\u0308").replace(" ", "\xa0"), id="unseen differences"),
        pytest.param(written(delimiter="\t"), id="tabs"),
        pytest.param(written([[f" {each.upper()}_" for each in ROWS[0]], *ROWS[1:]]), id="header spelling"),
        pytest.param(
            written([["Our fabric", ""], [], ROWS[0], [""] * 12, *ROWS[1:], ROWS[0]]), id="title rows"
        ),
        pytest.param(written([["", *(f"{cell}\xa0" for cell in row), ""] for row in ROWS]), id="padding"),
        pytest.param(written([row[::-1] for row in ROWS], quoting=csv.QUOTE_ALL), id="column order"),
        pytest.param(workbook(Notes=[["Hello"]], Sheet=[["Title"], [], *ROWS]), id="workbook"),
    ],
)
def test_each_form_reads_as_the_clean_file(content):
    assert read(content) == read(DEVICES)


def zipped(name, size):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b"</row>" * size)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DEVICES.encode("cp1252"), "Line 2 is not UTF-8"),
        (DEVICES.encode("utf-16"), "Line 1 is not UTF-8"),
        (DEVICES.replace("pdu", "p\0"), "Line 4 holds a NUL"),
        ("Name,Site" + "," * 20_000, "more than 16,384 cells"),
        ("", "is a row of headers"),
        ("Name,Site,site\na,b,c\n", "Two columns are headed “site”"),
        ('Name,Site\na,"b\nc,d\n', "Row 2 opens a quote"),
        ('Name,Site\na,"' + "b" * 200_000, "Row 2 has a huge cell"),
        ("Name,Site\n" + "a,b\n" * 51, "more than 200,000 rows"),
        (b"PK\x03\x04 cut off", "cannot be opened as a workbook"),
        (zipped("content.xml", 1), "cannot be opened as a workbook"),
        (zipped("xl/worksheets/sheet1.xml", 100), "more than 200,000 rows"),
        (zipped("xl/sharedStrings.xml", 2000), "unpacks to more than"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 32 else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, message, monkeypatch):
    monkeypatch.setattr(reading, "MOST_ROWS", 50)
    monkeypatch.setattr(reading, "MOST_UNPACKED_BYTES", 10_000)
    with pytest.raises(ValidationError, match=message):
        read(content)


def test_more_than_20_mb_is_refused(fabric):
    with pytest.raises(ValidationError, match="more than 20 MB"):
        preview(fabric, DEVICES, b"x" * 20 * 2**20)


def test_cells_that_a_spreadsheet_has_damaged_are_named(fabric):
    devices = [["Name", "Platform", "Serial", "Rack"], ["sw", "eos", "1.23457E+11", "#REF!"]]
    ports = [["Device", "Port"], ["sw", date(2027, 1, 1)]]
    found = errors(preview(fabric, workbook(Devices=devices, Ports=ports)))
    assert [(column, message.partition(".")[0]) for _, column, message in found] == [
        ("Rack", "The cell's formula failed with #REF!"),
        ("Serial", "The spreadsheet rounded this to 1"),
        ("Port", "The spreadsheet turned this into a date"),
    ]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("25000", "Speed (Mbps)"),
        ("25,000", "Speed (Mbps)"),
        ("25000.0", "speed_mbps"),
        ("2.50E+07", "Speed (Kbps)"),
        ("25000000", "Speed (Kbps)"),
        ("25", "Speed (Gbps)"),
        ("25 Gbps", "Speed"),
        ("25GbE", "Speed (Mbps)"),
    ],
)
def test_speeds_are_read_in_their_units(text, header):
    assert cells.speed_mbps(text, header) == 25_000


@pytest.mark.parametrize(
    ("text", "header"), [("25", "Speed"), ("25.000", "Speed (Mbps)"), ("fast", "Speed (Gbps)")]
)
def test_an_ambiguous_speed_is_not_guessed(text, header):
    with pytest.raises(ValidationError):
        cells.speed_mbps(text, header)


def test_platforms_are_known_by_their_usual_names():
    names = ["NX-OS", "Cumulus Linux 5.9", "Linux NVMe-oF target", "CentOS 7", "Windows Server 2022", "Junos"]
    assert list(map(cells.platform_named, names)) == ["nxos", "cumulus", "nvmet", "linux", "windows", ""]


@given(st.text("'=+-@ \ta1", max_size=4))
def test_a_guarded_cell_is_no_formula_and_comes_back_exactly(text):
    cell = exports.guarded(text)
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert exports.unguarded(cell) == text


def test_no_cell_of_a_workbook_is_a_formula(db):
    sheet = exports.Sheet("A/B", ["=Head"], [["=1+1"], ["#N/A"], ["bell\x07"], [7]])
    book = load_workbook(io.BytesIO(exports.download(PORTAL, "x", "xlsx", [sheet]).getvalue()))
    assert [(cell.value, cell.data_type) for [cell] in book.active] == [
        ("=Head", "s"),
        ("=1+1", "s"),
        ("#N/A", "s"),
        ("bell\ufffd", "s"),
        (7, "n"),
    ]
