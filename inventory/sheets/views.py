from typing import Any

import django_tables2 as tables
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import reverse
from django.views.generic import TemplateView

from core import exports
from core.errors import Conflict
from core.filters import FabricFilterSet
from core.forms.base import add_errors
from core.tables import FabricColumn, TimeColumn
from core.templatetags.pages import badge
from core.views.base import ActionPage, Crumbs, DetailPage, Page
from inventory.models import Fabric, Import
from inventory.sheets import columns, imports, writing
from inventory.sheets.forms import ExportForm, ImportForm
from inventory.views.base import FabricFormPage, FabricTablePage, fabric_crumbs

_BADGES = {
    "checking": ("busy", "Checking"),
    "invalid": ("critical", "Has errors"),
    "ready": ("info", "Not imported yet"),
    "importing": ("busy", "Importing"),
    "imported": ("good", "Imported"),
    "failed": ("critical", "Failed"),
}
_VERBS = {"created": "Add", "updated": "Update", "removed": "Remove", "skipped": "Skip"}


class ImportTable(tables.Table):
    created_at = TimeColumn("Uploaded", order_by="id")
    name = tables.Column("Files", linkify=True, attrs={"td": {"class": "wraps"}})
    fabric = FabricColumn(order_by="fabric__name")
    status = tables.Column()
    rows = tables.Column()
    author = tables.Column("By")

    def render_status(self, record: Import) -> str:
        return badge(*_BADGES[record.status])


class ProblemTable(tables.Table):
    sheet = tables.Column("File")
    row = tables.Column()
    column = tables.Column()
    message = tables.Column("Problem", attrs={"td": {"class": "wraps"}})


class AlterationTable(tables.Table):
    sheet = tables.Column("File")
    row = tables.Column()
    outcome = tables.Column("Action")
    subject = tables.Column("What", attrs={"td": {"class": "nowrap"}})
    message = tables.Column("Details", default="", attrs={"td": {"class": "wraps"}})

    def render_outcome(self, value: str) -> str:
        return _VERBS[value]


class ImportList(FabricTablePage):
    title = "Imports"
    template_name = "inventory/imports.html"
    queryset = Import.objects.all()
    table_class = ImportTable
    filterset_class = FabricFilterSet
    empty_text = "Nothing has been imported in the last week."


class ImportAdd(FabricFormPage):
    queryset = Import.objects.all()
    template_name = "inventory/import_add.html"
    form_class = ImportForm
    title = "Import spreadsheets"
    listed_in = ("Imports", "imports")
    submit_label = "Preview"

    def form_options(self) -> dict[str, Any]:
        return {"fabric": self.fabric}

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        listing = [
            (kind, [(each.header, each.field in columns.REQUIRED[kind]) for each in some if each.header])
            for kind, some in columns.COLUMNS.items()
        ]
        return super().get_context_data(columns=listing, **context)

    def perform(self, form: ImportForm) -> str:
        files, credential = form.cleaned_data["file"], form.cleaned_data["credential"]
        return imports.start(self.actor, self.fabric, files, credential=credential).get_absolute_url()


class ImportDetail(DetailPage):
    queryset = Import.objects.select_related("fabric")
    template_name = "inventory/import.html"

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object.fabric, "Imports", "imports")

    def _table(self) -> tables.Table:
        upload = self.object
        lines = [] if upload.busy else imports.lines_of(upload)
        shape = ProblemTable if upload.status == Import.Status.INVALID else AlterationTable
        alike = len({line.sheet for line in lines}) == 1
        return shape([line._asdict() for line in lines], orderable=False, exclude=["sheet"] if alike else [])

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.GET.get("export") != "csv":
            return super().get(request, *args, **kwargs)
        name = f"import {self.object.pk}"
        sheet = exports.sheet_of(name, self._table())
        return exports.download(self.actor, name, "csv", [sheet], fabric_id=self.object.fabric_id)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        upload, table = self.object, self._table()
        tables.RequestConfig(self.request, {"per_page": 100}).configure(table)
        totals = [count for each in upload.counts.values() for name, count in each.items() if name in _VERBS]
        return super().get_context_data(
            upload=upload,
            badge=badge(*_BADGES[upload.status]),
            table=table,
            listed=len(table.data),
            unlisted=max(0, sum(totals) - len(table.data)),
            reachable=upload.fabric.devices.filter(endpoints__isnull=False, read_at=None).exists(),
            alters=any(each["created"] or each["updated"] for each in upload.counts.values()),
            counts=[(kind, upload.counts[kind]) for kind in columns.COLUMNS if kind in upload.counts],
            **context,
        )


class ImportConfirm(ActionPage):
    queryset = Import.objects.all()

    def perform(self) -> None:
        imports.confirm(self.actor, self.object)


class Export(Page, TemplateView):
    title = "Export the inventory"
    template_name = "inventory/export.html"

    def crumbs(self) -> Crumbs:
        return [("Imports", reverse("imports"))]

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        asked = request.GET if "table" in request.GET else None
        form = ExportForm(asked, initial=request.GET.dict(), fabrics=self.actor.visible(Fabric.objects.all()))
        if form.is_valid():
            try:
                return writing.download(self.actor, *(form.cleaned_data[name] for name in form.fields))
            except ValidationError as error:
                add_errors(form, error)
            except Conflict as error:
                form.add_error(None, str(error))
        return self.render_to_response(self.get_context_data(form=form))
