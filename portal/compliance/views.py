from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator

from core.forms.base import add_errors
from core.views.base import Crumbs, DetailPage
from inventory.models import Fabric
from inventory.views.base import fabric_crumbs
from portal.compliance import compiling, sections

MOST_ROWS = 50
DEVICES_A_PAGE = 25


class PeriodForm(forms.Form):
    since = forms.DateField(
        label="From", required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


class ReportPage(DetailPage):
    title = "Compliance report"
    queryset = Fabric.objects.all()
    template_name = "compliance/page.html"

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        form = PeriodForm(self.request.GET)
        numbers = range(self.object.devices.count())
        page = Paginator(numbers, DEVICES_A_PAGE).get_page(self.request.GET.get("page"))
        first = (page.number - 1) * DEVICES_A_PAGE
        if form.is_valid():
            try:
                shown = slice(first, first + DEVICES_A_PAGE)
                report = compiling.report_of(self.actor, self.object, **form.cleaned_data, shown=shown)
            except ValidationError as error:
                add_errors(form, error)
            else:
                form = PeriodForm(initial={"since": report.since, "until": report.until})
                context |= {
                    "report": report,
                    "sections": sections.sections_of(report, MOST_ROWS),
                    "devices": sections.described(report.devices),
                }
        return super().get_context_data(form=form, page=page, linked=True, **context)
