"""Sorts and pages rows that are already in memory, for a table that is one part of a larger page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.text import slugify

Row = TypeVar("Row")
# Most switches have no more ports than this.
PER_PAGE = 64


class Header(NamedTuple):
    label: str
    url: str
    # As `aria-sort` words it, or empty.
    order: str


class Listing(Generic[Row]):
    """Its state is `?NAME_sort=` and `?NAME_page=`, and its links lead to the element whose id is `name`.

    `columns` gives each label its sort key. Rows whose key is None come last in either direction.
    """

    def __init__(
        self,
        request: HttpRequest,
        name: str,
        rows: Sequence[Row],
        columns: Mapping[str, Callable[[Row], Any]],
        *,
        highest_first: Sequence[str] = (),
    ) -> None:
        self.name, self._query = name, dict(request.GET.lists())
        asked = request.GET.get(f"{name}_sort", "")
        self.headers = []
        for label, key in columns.items():
            up = slugify(label)
            down = f"-{up}"
            order = {up: "ascending", down: "descending"}.get(asked, "")
            if order:
                known = sorted((row for row in rows if key(row) is not None), key=key, reverse=asked == down)
                rows = [*known, *(row for row in rows if key(row) is None)]
            first, second = (down, up) if label in highest_first else (up, down)
            self.headers.append(Header(label, self._url(second if asked == first else first, 1), order))
        self.page = Paginator(rows, PER_PAGE).get_page(request.GET.get(f"{name}_page"))
        numbers = self.page.paginator.get_elided_page_range(self.page.number, on_each_side=2, on_ends=1)
        # A gap has no address.
        self.page_urls = [(each, self._url(asked, each) if isinstance(each, int) else "") for each in numbers]

    def _url(self, sort: str, page: int) -> str:
        own = {f"{self.name}_sort": [sort] if sort else [], f"{self.name}_page": [page] if page > 1 else []}
        return f"?{urlencode({**self._query, **own}, doseq=True)}#{self.name}"
