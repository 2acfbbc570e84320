"""A form with a repeating group of fields, such as a profile's classes."""

from collections.abc import Callable
from typing import Any

from django import forms


class RowsForm(forms.Form):
    """Field `column` of row 2 is `NAME_2_column`. Errors about the whole list go on the field `NAME`."""

    def add_rows(self, name: str, count: int, make: Callable[[], dict[str, forms.Field]]) -> None:
        self._rows_name, self._row_count, self._columns = name, count, list(make())
        self._kept: list[int] = []
        self.fields[name] = forms.CharField(required=False, disabled=True)
        for index, values in enumerate(self.initial.pop(name, ())):
            self.initial.update({f"{name}_{index}_{column}": value for column, value in values.items()})
        for index in range(count):
            for column, field in make().items():
                field.required = False
                field.widget.attrs["aria-label"] = f"{field.label}, row {index + 1}"
                self.fields[f"{name}_{index}_{column}"] = field

    def _row(self, index: int) -> dict[str, forms.BoundField]:
        return {column: self[f"{self._rows_name}_{index}_{column}"] for column in self._columns}

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Spare rows start hidden, and a button shows them one at a time."""
        rows = [list(self._row(index).values()) for index in range(self._row_count)]
        return [
            {"fields": row, "spare": index > 0 and all(field.value() in (None, "") for field in row)}
            for index, row in enumerate(rows)
        ]

    def cleaned_rows(self, keep: Callable[[dict[str, Any]], Any]) -> list[dict[str, Any]]:
        """The rows that `keep` accepts, less their empty fields."""
        rows = [
            {
                column: value
                for column, field in self._row(index).items()
                if (value := self.cleaned_data.get(field.name)) not in (None, "")
            }
            for index in range(self._row_count)
        ]
        self._kept = [index for index, row in enumerate(rows) if keep(row)]
        return [rows[index] for index in self._kept]

    def field_path(self, path: str) -> str:
        """Empty rows are left out of the document, so its numbering is not the form's."""
        name, *rest = path.split(".")
        if name == self._rows_name and rest:
            rest[0] = str(self._kept[int(rest[0])])
        return ".".join([name, *rest])
