"""What every page builds on. Pages check rights only to hide what would fail: the actions enforce them."""

from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.generic import FormView, TemplateView, View
from django_filters.views import FilterView
from django_tables2 import SingleTableMixin

from core import exports, paging
from core.access import Actor
from core.errors import Conflict
from core.forms.base import add_errors

Crumbs = list[tuple[str, str]]


class Page(View):
    """Gives `actor`, and only those rows of `queryset` that are in the actor's fabrics."""

    queryset: Any = None
    title: Any = ""

    @property
    def actor(self) -> Actor:
        return Actor.of(self.request)

    def get_queryset(self) -> QuerySet[Any]:
        return self.actor.visible(self.queryset)

    def find(self, rows: QuerySet[Any] | type[Model], pk: int) -> Any:
        """A row of somebody else's fabric is as missing as one that does not exist."""
        return get_object_or_404(
            self.actor.visible(rows if isinstance(rows, QuerySet) else rows._default_manager.all()), pk=pk
        )

    @cached_property
    def object(self) -> Any:
        """The row that the URL's `pk` names."""
        return get_object_or_404(self.get_queryset(), pk=self.kwargs["pk"])

    def crumbs(self) -> Crumbs:
        """The label and address of each page above this one."""
        return []


class DetailPage(Page, TemplateView):
    """The template gets the row as `object` and under its model's name."""

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        row = self.object
        return super().get_context_data(object=row, **{row._meta.model_name: row}, **context)


class BoundedPaginator(Paginator[Any]):
    """The size of a page comes from the URL."""

    MOST_ROWS = 250

    def __init__(self, rows: Any, per_page: int, **options: Any) -> None:
        super().__init__(rows, min(max(per_page, 1), self.MOST_ROWS), **options)

    def page(self, number: int | str) -> Any:
        page: Any = super().page(number)
        table_rows: Any = self.object_list
        if isinstance(rows := table_rows.data.data, QuerySet) and page.start_index() > paging.SHALLOW:
            page.object_list.data = paging.by_ids(rows, page.start_index() - 1, page.end_index())
        return page


class EndlessPaginator(BoundedPaginator):
    """For a log, where counting every row would cost far more than showing a page of them."""

    COUNTED_AHEAD = 5000
    # Whether there are more rows than `count`.
    has_more = False

    def page(self, number: int | str) -> Any:
        if "count" not in vars(self):
            # Past 64 bits, the databases overflow instead of finding nothing.
            before = min(max(int(number) - 1, 0) * self.per_page, 2**62)
            most = before + self.COUNTED_AHEAD // self.per_page * self.per_page
            rows: Any = self.object_list
            found = rows.data.data.order_by()[: most + 1].count()
            self.count, self.has_more = min(found, most), found > most
        return super().page(number)


class TablePage(Page, SingleTableMixin, FilterView):
    """Declare `queryset`, `table_class` and `filterset_class`. Sort, filters and page are in the URL."""

    template_name = "list.html"
    table_pagination: Any = {"per_page": 50, "paginator_class": BoundedPaginator}
    # The filters that get a box, in order. The others still work in the URL.
    shown_filters: tuple[str, ...] = ()
    empty_text = "Nothing here yet."
    # Whether `?export=csv` and `?export=xlsx` give all the rows that the filters leave.
    exportable = True

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        form = self.filterset.form
        used = [name for name in form.fields if self.request.GET.get(name)]
        context["filter_fields"] = [form[name] for name in dict.fromkeys([*self.shown_filters, *used])]
        context["filtered"] = bool(used)
        context["export_kinds"] = exports.FORMATS if self.exportable else ()
        filled: dict[str, Any] = super().get_context_data(**context)
        return filled

    def get_table_kwargs(self) -> dict[str, Any]:
        filtered = any(self.request.GET.get(name) for name in self.filterset.filters)
        return {"empty_text": "Nothing matches these filters." if filtered else self.empty_text}

    def export_sheet(self, rows: QuerySet[Any]) -> exports.Sheet:
        """The table as the page words and sorts it, unless a page has a better form for `rows`."""
        self.table_pagination = False
        return exports.sheet_of(str(self.title), self.get_table(**self.get_table_kwargs()))

    def render_to_response(self, context: dict[str, Any], **options: Any) -> Any:
        kind, query = self.request.GET.get("export", ""), self.request.GET.urlencode()
        if kind in context["export_kinds"] and not self.filterset.errors:
            try:
                sheets, fabric_id = [self.export_sheet(self.object_list)], context.get("fabric_id")
                return exports.download(
                    self.actor, str(self.title), kind, sheets, fabric_id=fabric_id, query=query
                )
            except Conflict as error:
                messages.error(self.request, str(error))
        return super().render_to_response(context, **options)


class FormPage(Page, FormView[Any]):
    """A form whose values go to an action. What the action refuses is shown on the field concerned."""

    template_name = "form.html"
    submit_label = "Save"
    intro: Any = ""

    def authorise(self) -> None:
        """Raise PermissionDenied if the actor could never submit this form."""

    def perform(self, form: Any) -> str | HttpResponse:
        """Call the action, and return the address to go to."""
        raise NotImplementedError

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.authorise()
        return super().dispatch(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        try:
            outcome = self.perform(form)
        except ValidationError as error:
            add_errors(form, error)
        except Conflict as error:
            form.add_error(None, str(error))
        else:
            return redirect(outcome) if isinstance(outcome, str) else outcome
        # The action may have altered the row in memory before it was refused.
        vars(self).pop("object", None)
        return self.form_invalid(form)


class ActionPage(Page):
    """A button's target. What the action refuses becomes a message on the page that `back` names."""

    http_method_names = ["post"]

    def perform(self) -> str | None:
        """Call the action. Return an address to go somewhere other than `back`."""
        raise NotImplementedError

    def back(self) -> str:
        return str(self.object.get_absolute_url())

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        back = self.back()
        try:
            return redirect(self.perform() or back)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        except Conflict as error:
            messages.error(request, str(error))
        return redirect(back)


class DeletePage(ActionPage):
    """Declare `queryset`, the `action` that deletes, and the name of the list to go to."""

    action: Any
    list_route: str

    def back(self) -> str:
        return super().back() if hasattr(self.object, "get_absolute_url") else reverse(self.list_route)

    def perform(self) -> str:
        name = str(self.object)
        type(self).action(self.actor, self.object)
        messages.success(self.request, f"Removed {name}.")
        return reverse(self.list_route)
