"""As much of PowerShell as the lab needs: cmdlet calls, short pipelines and reports made of sections.

A report's own function, Read-Section, is reproduced here instead of being interpreted. A test holds
this module to the answers of the real PowerShell.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from lab.faults import Rejected

Row = dict[str, Any]
Arguments = dict[str, Any]
Converter = Callable[[Any], Any]

ACCESS_DENIED = 5

# PowerShell takes the four curly single quotes for the straight one.
_QUOTES = "'\u2018\u2019\u201a\u201b"
_STRING = rf"[{_QUOTES}](?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*[{_QUOTES}]"
_ITEM = rf"(?:{_STRING}|\(New-[\w -]+\)|\$true|\$false|\$_(?:\.\w+)?|\w[\w./-]*)"
_PARAMETER = re.compile(rf" +-([A-Za-z]\w*)(?:[: ] *({_ITEM}(?:, *{_ITEM})*))?")
_SECTION = re.compile(r"^ +(\w+) = Read-Section '([\w. ]+)' \{ (.+) \}$", re.MULTILINE)
_FILTER = re.compile(rf"Where-Object (\w+) -(match|eq) ({_STRING})")
_SEARCH = re.compile(rf"Select-String ({_STRING})")
_STAGE = re.compile(rf"(?:{_STRING}|[^|])+")
_EACH = re.compile(r"ForEach-Object \{ (.+) \}")


class Missing(Rejected):
    """No such cmdlet or CIM class on this host."""


class NotFound(Rejected):
    """A query matched nothing."""


@dataclass(frozen=True, slots=True)
class Cmdlet:
    action: Callable[[Any, Arguments], Iterable[Row] | None]
    parameters: Mapping[str, Converter]
    required: tuple[str, ...]
    # The Windows feature that brings it.
    feature: str | None


CMDLETS: dict[str, Cmdlet] = {}


def cmdlet(
    name: str, /, *required: str, feature: str | None = None, **parameters: Converter
) -> Callable[[Callable[[Any, Arguments], Any]], Callable[[Any, Arguments], Any]]:
    def register(action: Callable[[Any, Arguments], Any]) -> Callable[[Any, Arguments], Any]:
        CMDLETS[name] = Cmdlet(action, {**parameters, "ErrorAction": text}, required, feature)
        return action

    return register


def text(value: Any) -> str:
    if isinstance(value, list | bool):
        raise ValueError("Cannot convert the value to type System.String.")
    return str(value)


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("Boolean parameters accept only $True and $False.")
    return value


def number(lowest: int, highest: int) -> Converter:
    def convert(value: Any) -> int:
        if not lowest <= int(text(value)) <= highest:
            raise ValueError(f"The {value} argument is outside the allowed range of {lowest} to {highest}.")
        return int(value)

    return convert


def one_of(*names: str) -> Converter:
    def convert(value: Any) -> str:
        for name in names:
            if name.lower() == text(value).lower():
                return name
        raise ValueError(f"Specify one of the following enumerator names: {', '.join(names)}.")

    return convert


def many(each: Converter) -> Converter:
    return lambda value: [each(item) for item in (value if isinstance(value, list) else [value])]


def like(name: str, pattern: str) -> bool:
    """Wildcard matching, in which a backtick makes the next character literal."""
    parts = re.findall(r"`.|\[[^\]]+\]|.", pattern)
    wild = {"*": ".*", "?": "."}
    regex = "".join(wild.get(part, part if len(part) > 2 else re.escape(part[-1])) for part in parts)
    return re.fullmatch(regex, name, re.IGNORECASE) is not None


def select(names: Iterable[str], patterns: list[str], what: str) -> list[str]:
    found = [name for name in names if any(like(name, pattern) for pattern in patterns)]
    if not found:
        raise NotFound(f"No {what} objects found with property 'Name' equal to '{patterns[0]}'.")
    return found


def bind(call: str, item: Row | None = None) -> tuple[str, Arguments]:
    """A call's cmdlet and its checked arguments. `item` is what `$_` stands for."""
    spelt = call.split(" ", 1)[0]
    name = next((name for name in CMDLETS if name.lower() == spelt.lower()), None)
    if name is None:
        raise not_recognised(spelt)
    known = {parameter.lower(): parameter for parameter in CMDLETS[name].parameters}
    arguments: Arguments = {}
    position = len(spelt)
    while position < len(call):
        found = _PARAMETER.match(call, position)
        if not found:
            raise Rejected(f"Unexpected token '{call[position:].strip()}' in expression or statement.")
        parameter = known.get(found[1].lower())
        if parameter is None:
            raise Rejected(f"A parameter cannot be found that matches parameter name '{found[1]}'.")
        if parameter in arguments:
            raise Rejected(
                f"Cannot bind parameter because parameter '{parameter}' is specified more than once."
            )
        values = [_value(token, item or {}) for token in re.findall(_ITEM, found[2] or "$true")]
        try:
            arguments[parameter] = CMDLETS[name].parameters[parameter](values if values[1:] else values[0])
        except ValueError as error:
            raise Rejected(f"Cannot validate argument on parameter '{parameter}'. {error}") from error
        position = found.end()
    if absent := [parameter for parameter in CMDLETS[name].required if parameter not in arguments]:
        raise Rejected(f"Cannot process command because of missing mandatory parameters: {' '.join(absent)}.")
    return name, arguments


def not_recognised(name: str) -> Missing:
    return Missing(f"The term '{name}' is not recognized as the name of a cmdlet, function or program.")


def _value(token: str, item: Row) -> Any:
    if token[0] in _QUOTES:
        return re.sub(f"[{_QUOTES}]([{_QUOTES}])", r"\1", token[1:-1])
    if token[0] == "(":
        return bind(token[1:-1])
    if token.startswith("$_"):
        return item[token[3:]] if token[3:] else item
    return {"$true": True, "$false": False}.get(token, token)


Invoke = Callable[[str, Arguments], list[Row]]


def is_report(script: str) -> bool:
    return _SECTION.search(script) is not None


def only_reads(script: str) -> bool:
    calls = (_EACH.sub(r"\1", stage) for stage in _stages(script))
    return all(call.startswith(("Get-", "Where-Object ", "Out-String ", "Select-String ")) for call in calls)


def _stages(script: str) -> list[str]:
    return [stage.strip() for stage in _STAGE.findall(script)] or [""]


def queries(script: str) -> list[str]:
    return [query for _, _, query in _SECTION.findall(script)]


def report(script: str, invoke: Invoke) -> str:
    sections = {
        name: _section(fields.split(), query, invoke) for name, fields, query in _SECTION.findall(script)
    }
    return json.dumps(sections, separators=(",", ":"), ensure_ascii=False)


def _section(fields: list[str], query: str, invoke: Invoke) -> Row:
    try:
        found = pipeline(query, invoke)
    except NotFound:
        found = []
    except Missing:
        return {"error": "missing"}
    except Rejected as error:
        return {"error": "denied" if error.status == ACCESS_DENIED else "failed", "message": error.text}
    rows = [{path: _follow(row, path) for path in fields} for row in found]
    return {"rows": [{path: value for path, value in row.items() if value is not None} for row in rows]}


def pipeline(query: str, invoke: Invoke) -> list[Row]:
    first, *stages = _stages(query)
    rows = invoke(*bind(first))
    for stage in stages:
        if where := _FILTER.fullmatch(stage):
            pattern = _value(where[3], {})
            pattern = pattern if where[2] == "match" else f"^{re.escape(pattern)}$"
            rows = [row for row in rows if re.search(pattern, str(row[where[1]]), re.IGNORECASE)]
        elif stage == "Out-String -Stream":
            rows = [
                {"Line": f"{name:{max(map(len, row))}} : {value}"}
                for row in rows
                for name, value in row.items()
            ]
        elif search := _SEARCH.fullmatch(stage):
            rows = [row for row in rows if re.search(_value(search[1], {}), row["Line"], re.IGNORECASE)]
        elif each := _EACH.fullmatch(stage):
            rows = [result for row in rows for result in invoke(*bind(each[1], row))]
        else:
            raise Rejected(f"The lab cannot run '{stage}'.")
    return rows


def _follow(value: Any, path: str) -> str | list[str] | None:
    for name in path.split("."):
        value = next((held for key, held in (value or {}).items() if key.lower() == name.lower()), None)
    if isinstance(value, list):
        return [str(item) for item in value]
    return None if value is None else str(value)
