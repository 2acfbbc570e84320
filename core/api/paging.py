from typing import Any

from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request


class Paging(LimitOffsetPagination):
    default_limit = 100
    max_limit = 1000

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        """Counts only when the page itself does not show where the list ends."""
        self.request = request
        self.limit, self.offset = self.get_limit(request) or self.default_limit, self.get_offset(request)
        page = list(queryset[self.offset : self.offset + self.limit])
        is_last = len(page) < self.limit and (page or not self.offset)
        self.count = self.offset + len(page) if is_last else self.get_count(queryset)
        return page

    def get_offset(self, request: Request) -> int:
        # Past this, the databases overflow instead of returning an empty page.
        return min(super().get_offset(request), 2**62)
