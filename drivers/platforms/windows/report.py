"""Many queries as one script and one JSON document. A row model's fields say what is fetched."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_pascal

from drivers.errors import PermissionDenied

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)

# Windows PowerShell 5.1. Values are cast to text because its ConvertTo-Json turns enums into numbers
# and follows CIM objects into their metadata. Errors are told apart by type and ID, never by wording.
_READ_SECTION = """\
function Read-Section([string]$Fields, [scriptblock]$Query) {
  try {
    $rows = foreach ($item in & $Query) {
      $row = @{}
      foreach ($path in $Fields.Split(' ')) {
        $value = $item
        foreach ($name in $path.Split('.')) { $value = $value.$name }
        if ($value -is [Collections.IEnumerable] -and $value -isnot [string]) {
          $row[$path] = @(foreach ($each in $value) { [string]$each })
        } elseif ($null -ne $value) {
          $row[$path] = [string]$value
        }
      }
      $row
    }
    @{ rows = @($rows | Where-Object { $_ }) }
  } catch {
    $id = $_.FullyQualifiedErrorId
    if ($id -match 'CommandNotFoundException|0x80041010') { @{ error = 'missing' } }
    elseif ($id -match 'CmdletizationQuery_NotFound') { @{ rows = @() } }
    elseif ($_.CategoryInfo.Category -eq 'PermissionDenied') {
      @{ error = 'denied'; message = $_.Exception.Message }
    }
    else { @{ error = 'failed'; message = $_.Exception.Message } }
  }
}
"""


def as_list(value: Any) -> Any:
    """5.1 writes a list of one as its item, and some lists as {"value": [...], "Count": n}."""
    if isinstance(value, dict) and value.keys() == {"value", "Count"}:
        value = value["value"]
    return value if isinstance(value, list) else [] if value is None else [value]


Many = Annotated[list[T], BeforeValidator(as_list)]


def enum(**numbers: int) -> BeforeValidator:
    """Gives an enum's name, whether its name or its number was sent."""
    names = {str(number): name for name, number in numbers.items()}
    return BeforeValidator(lambda value: names.get(str(value), str(value)))


class Row(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, coerce_numbers_to_str=True)


@dataclass(frozen=True, slots=True)
class Section(Generic[R]):
    name: str
    query: str
    row: type[R]
    # Whether a healthy host may lack the cmdlet or class, as it does without a feature or a driver.
    optional: bool = False
    # Paths to fetch beside the row's fields, for a row that allows extras.
    extra: tuple[str, ...] = ()


def script_for(sections: Iterable[Section[Any]]) -> str:
    lines = []
    for section in sections:
        named = (field.alias or name for name, field in section.row.model_fields.items())
        fields = " ".join((*named, *section.extra))
        lines.append(f"  {section.name} = Read-Section '{fields}' {{ {section.query} }}\n")
    return f"{_READ_SECTION}ConvertTo-Json -Depth 6 -Compress -InputObject @{{\n{''.join(lines)}}}"


class Report:
    """A script's reply. Only sections that are asked for can add to `problems`."""

    def __init__(self, text: str) -> None:
        self._problems: dict[str, str] = {}
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            document = None
        self._sections = document if isinstance(document, dict) else {}
        if not self._sections:
            self._problems[""] = f"PowerShell: the reply is not the expected JSON: {text[:200]!r}"

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(self._problems.values())

    def is_missing(self, section: Section[Any]) -> bool:
        return self._error(section) == "missing"

    def require_permission(self, sections: Iterable[Section[Any]]) -> None:
        for section in sections:
            if self._error(section) == "denied":
                raise PermissionDenied(f"The account may not run {section.query}. Use an administrator's.")

    def rows(self, section: Section[R]) -> list[R] | None:
        """None if the section could not be read. An optional one that the host lacks is empty."""
        if section.optional and self.is_missing(section):
            return []
        body = self._body(section)
        if "rows" not in body:
            reason = "not found on this host" if self.is_missing(section) else body.get("message", "no reply")
            self.note(section, str(reason))
            return None
        try:
            return [section.row.model_validate(row) for row in as_list(body["rows"])]
        except ValidationError as error:
            first = error.errors()[0]
            self.note(section, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
            return None

    def first(self, section: Section[R]) -> R | None:
        return next(iter(self.rows(section) or ()), None)

    def note(self, section: Section[Any], problem: str) -> None:
        if self._sections:
            self._problems.setdefault(section.name, f"{section.query}: {problem.strip()[:300]}")

    def _body(self, section: Section[Any]) -> dict[str, Any]:
        body = self._sections.get(section.name)
        return body if isinstance(body, dict) else {}

    def _error(self, section: Section[Any]) -> object:
        return self._body(section).get("error")
