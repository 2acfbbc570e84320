from typing import Any

from core.views.base import TablePage


class HealthTablePage(TablePage):
    """Works out health for the rows of the page being shown, and no others."""

    health_of: Any

    def get_table(self, **options: Any) -> Any:
        table = super().get_table(**options)
        rows = [row.record for row in table.paginated_rows]
        healths = type(self).health_of(rows)
        for row in rows:
            row.health = healths[row.pk]
        return table
