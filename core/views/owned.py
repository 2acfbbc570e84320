from typing import Any

from core.filters import show_by_name
from core.views.base import TablePage


class OwnedTablePage(TablePage):
    """A list that links narrow to one `owner`, which is the name of both a filter and a relation."""

    owner: str

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        def name_of(pk: int) -> object:
            return getattr(self.filterset.qs.first(), self.owner, f"#{pk}")

        show_by_name(self.filterset.form, self.owner, self.owner.capitalize(), name_of)
        return super().get_context_data(**context)
