from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request


class Paging(LimitOffsetPagination):
    default_limit = 100
    max_limit = 1000

    def get_offset(self, request: Request) -> int:
        # Past this, the databases overflow instead of returning an empty page.
        return min(super().get_offset(request), 2**62)
