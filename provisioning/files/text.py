"""A fabric's file as YAML, both ways. Faults are reported by line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import pydantic
import yaml
from django.core.exceptions import ValidationError

from core.text import storable
from lossless.document import BadDocument, Document, read_document
from provisioning.files.shape import FabricFile

Path = Sequence[str | int]
Fault = tuple[Path, str]

MOST_FAULTS = 50
# What decoding puts in place of bytes that are not UTF-8.
_UNDECODED = "\ufffd"
# What copying from a web page leaves behind, which YAML's own messages do not name.
_PASTED = {"^```": "a Markdown fence", "(^ *|:)\u00a0": "a no-break space where YAML needs a plain one"}
_PLAINER = {
    "extra_forbidden": "There is no such field",
    "tuple_type": "This must be a list, with a dash before each item",
    "model_type": "This must be a mapping of fields",
}


@dataclass(frozen=True)
class Source:
    content: FabricFile
    document: Document

    def refuse_any(self, faults: Iterable[Fault]) -> None:
        if found := list(faults):
            _refuse(self.document, found)

    @contextmanager
    def faults_at(self, *paths: Path, batch: bool = False) -> Iterator[None]:
        """Place an action's errors in the file. A batch has a path for each row, and keys such as `3.name`."""
        try:
            yield
        except ValidationError as error:
            faults = []
            for key, messages in error.update_error_dict({}).items():
                steps = [int(step) if step.isdecimal() else step for step in key.split(".")]
                path = (*paths[int(steps[0])], *steps[1:]) if batch else (*paths[0], *steps)
                faults.append((path, " ".join(ValidationError(messages).messages)))
            _refuse(self.document, faults)


def _refuse(document: Document, faults: Sequence[Fault]) -> NoReturn:
    said = [f"{document.locate(path)}: {message}" for path, message in faults[:MOST_FAULTS]]
    more = [f"And {len(faults) - MOST_FAULTS} more."] if len(faults) > MOST_FAULTS else []
    raise ValidationError({"file": said + more})


def read(text: str) -> Source:
    try:
        document = _document(text)
    except BadDocument as error:
        raise ValidationError({"file": storable(str(error))}) from None
    try:
        source = Source(FabricFile.model_validate(document.data), document)
    except pydantic.ValidationError as error:
        errors = error.errors(include_url=False, include_input=False)
        # A list whose only item is at fault is also reported as too short.
        inner = {each["loc"][:end] for each in errors for end in range(len(each["loc"]))}
        _refuse(document, [(each["loc"], _worded(each)) for each in errors if each["loc"] not in inner])
    source.refuse_any(_repeats(source.content))
    return source


def _worded(error: Any) -> str:
    if error["type"].startswith("missing"):
        name = error["loc"][-1]
        return f"{name} is required." if isinstance(name, str) else "Give a device and its port."
    return f"{_PLAINER.get(error['type'], error['msg'].removeprefix('Value error, ').rstrip('.'))}."


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _document(text: str) -> Document:
    if _UNDECODED in text:
        line = _line_at(text, text.index(_UNDECODED))
        raise BadDocument(f"Line {line}: This is not UTF-8 text. Save the file as UTF-8.")
    try:
        document = read_document(text)
    except BadDocument as error:
        for pattern, cause in _PASTED.items():
            if found := re.search(pattern, text, re.MULTILINE):
                raise BadDocument(f"{error} Line {_line_at(text, found.start())} has {cause}.") from None
        raise
    if not isinstance(document.data, dict):
        raise BadDocument("A fabric's file is a mapping with the keys fabric, devices, cables and intent.")
    if "\\" in text and storable(document.data) != document.data:
        raise BadDocument("The file has an escape, such as \\0, for a character that cannot be stored.")
    if free := list(_free_values(document.data)):
        _give_types(text if document.lines else "", free)
    return document


def _free_values(data: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Each mapping and key under which no field says whether `3` is a number."""

    def entries(mapping: Any, key: str) -> list[dict[str, Any]]:
        items = mapping.get(key) if isinstance(mapping, dict) else None
        return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []

    intent = data.get("intent")
    yield from ((each, "options") for each in entries(intent, "clusters") if "options" in each)
    for network in entries(intent, "networks"):
        yield from ((each, "adopted") for each in entries(network, "members") if "adopted" in each)


def _give_types(yaml_text: str, free: list[tuple[dict[str, Any], str]]) -> None:
    """Take those values from an ordinary load, which is safe now that the document's limits are checked."""
    try:
        typed = _free_values(yaml.load(yaml_text, yaml.CSafeLoader)) if yaml_text else free
        for (mapping, key), (other, _) in zip(free, typed, strict=True):
            mapping[key] = json.loads(json.dumps(other[key] or {}, allow_nan=False, default=str))
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise BadDocument(f"Put this value in quotes: {' '.join(str(error).split())}") from None


def _repeats(content: FabricFile) -> Iterator[Fault]:
    lists: list[tuple[Path, Sequence[Any]]] = [
        (["credentials"], content.credentials or ()),
        (["devices"], content.devices or ()),
        *((("devices", index, "ports"), each.ports) for index, each in enumerate(content.devices or ())),
    ]
    for path, entries in lists:
        seen = set()
        for index, entry in enumerate(entries):
            if entry.name in seen:
                yield (*path, index, "name"), f"{entry.name} is listed twice."
            seen.add(entry.name)


class _Block(dict[str, Any]):
    """Written with a line for each field, so that version control shows which one was edited."""


class _Dumper(yaml.CSafeDumper):
    def represent_block(self, fields: _Block) -> yaml.MappingNode:
        return self.represent_mapping("tag:yaml.org,2002:map", fields, flow_style=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if _UNDECODED in text else None)


_Dumper.add_representer(_Block, _Dumper.represent_block)
_Dumper.add_representer(str, _Dumper.represent_text)


def write(content: FabricFile) -> str:
    data: dict[str, Any] = {"format": content.format} | content.model_dump(
        mode="json", exclude_defaults=True, exclude={"intent"}
    )
    data |= {"fabric": _Block(data["fabric"]), "devices": [_Block(each) for each in data["devices"]]}
    for device in data["devices"]:
        if "ports" in device:
            device["ports"] = [port if len(port) > 1 else port["name"] for port in device["ports"]]
    if content.intent:
        # A design is spelt out, defaults too.
        data["intent"] = content.intent.model_dump(mode="json", exclude_none=True)
        for mapping, key in _free_values(data):
            if not mapping[key]:
                del mapping[key]
    text = yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )
    return text.replace(_UNDECODED, "\\uFFFD")
