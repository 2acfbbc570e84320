import django_tables2 as tables
from django.template import Context
from django.utils.html import conditional_escape

from core import cells
from inventory.models import Device, Fabric


class Devices(tables.Table):
    name = tables.Column(linkify=True)
    kind = tables.Column()
    site = tables.Column(default="nowhere")
    rack = tables.Column(empty_values=())
    fabric = tables.Column(accessor="fabric__name")
    missing = tables.Column(accessor="poll__at")
    serial = tables.TemplateColumn("<b>{{ value }}</b>")

    def render_rack(self, value, record):
        return f"{record.name}: {value or 'none'}"


def test_cells_are_those_that_django_tables2_would_draw(db):
    fabric = Fabric.objects.create(name="<Hall>")
    fabric.devices.create(name="<a>", kind="switch", site="x & y", rack="7", serial="<1>")
    fabric.devices.create(name="b")
    table = Devices(Device.objects.all())
    drawn = cells.rows_of(table, Context())
    rows = ("".join(f"<td >{conditional_escape(cell)}</td>" for cell in row) for row in table.rows)
    assert drawn == "".join(f"<tr>{row}</tr>\n" for row in rows)
    assert "<td >Switch</td><td >x &amp; y</td><td >&lt;a&gt;: 7</td><td >&lt;Hall&gt;</td>" in drawn
