from typing import Any

from django.db.models import QuerySet
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request

from core.paging import window


class Paging(LimitOffsetPagination):
    default_limit = 100
    max_limit = 1000

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any] | None:
        if not isinstance(queryset, QuerySet):
            return super().paginate_queryset(queryset, request, view)
        self.request, self.count = request, queryset.count()
        self.limit, self.offset = self.get_limit(request) or self.default_limit, self.get_offset(request)
        return (
            list(window(queryset, self.offset, self.offset + self.limit)) if self.offset < self.count else []
        )

    def get_offset(self, request: Request) -> int:
        # Past this, the databases overflow instead of returning an empty page.
        return min(super().get_offset(request), 2**62)
