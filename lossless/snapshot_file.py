"""A snapshot as a file: exported by the portal, or written by hand."""

from collections.abc import Iterator
from ipaddress import ip_interface
from typing import Any

from pydantic import ValidationError

from lossless.counters import Counter
from lossless.document import BadDocument, Document, read_document
from lossless.links import links_from_lldp
from lossless.presets import PRESETS
from lossless.snapshot import Snapshot
from lossless.state import Address, State

__all__ = ["BadDocument", "dump_snapshot", "load_snapshot"]

_COUNTER_NAMES = frozenset(
    {*Counter, *(counter.on(priority) for counter in Counter for priority in range(8))}
)
_LARGEST_RISE = 2**64
_SHORTEST_SECONDS = 1e-6

Problem = tuple[tuple[str | int, ...], str]


def dump_snapshot(snapshot: Snapshot) -> str:
    """JSON, without the devices' own configuration objects."""
    # Links are always written: a file with none has them worked out from LLDP.
    body = snapshot.model_dump_json(
        exclude_defaults=True, exclude={"links": True, "states": {"__all__": {"native"}}}
    )
    links = snapshot.model_dump_json(include={"links"})
    return (links if body == "{}" else f"{body[:-1]},{links[1:]}") + "\n"


def load_snapshot(text: str) -> Snapshot:
    """Raises BadDocument, a ValueError that names the line or field at fault."""
    document = read_document(text)
    if not isinstance(document.data, dict) or not document.data:
        raise BadDocument("A snapshot is a mapping with the keys intent, states and links.")
    _expand_shorthands(document)
    try:
        snapshot = Snapshot.model_validate(document.data)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        problem = {
            "missing": f"{first['loc'][-1]} is required",
            "extra_forbidden": "There is no such field",
        }.get(first["type"], first["msg"].rstrip("."))
        raise BadDocument(f"{document.locate(first['loc'])}: {problem}.") from None
    for path, problem in _problems(snapshot):
        raise BadDocument(f"{document.locate(path)}: {problem}")
    return snapshot if "links" in document.data else snapshot.replace(links=links_from_lldp(snapshot.states))


def _list_at(mapping: Any, key: str) -> list[Any]:
    """What is not of the right shape is left for validation to report."""
    items = mapping.get(key) if isinstance(mapping, dict) else None
    return items if isinstance(items, list) else []


def _text_at(mapping: Any, key: str) -> str:
    text = mapping.get(key) if isinstance(mapping, dict) else None
    return text if isinstance(text, str) else ""


def _expand_shorthands(document: Document) -> None:
    intent = document.data.get("intent")
    for cables in ("links", "planned"):
        _name_pairs(_list_at(document.data, cables), "a", "b")
    profiles = _list_at(intent, "profiles")
    defined = {_text_at(profile, "name") for profile in profiles}
    for network in _list_at(intent, "networks"):
        _name_pairs(_list_at(network, "members"), "device", "port")
        name = _text_at(network, "profile")
        if (
            name in PRESETS
            and name not in defined
            and isinstance(intent.setdefault("profiles", profiles), list)
        ):
            defined.add(name)
            profiles.append(PRESETS[name].replace(name=name))


def _name_pairs(items: list[Any], first: str, second: str) -> None:
    for index, item in enumerate(items):
        if isinstance(item, list) and len(item) == 2:
            items[index] = {first: item[0], second: item[1]}


def _problems(snapshot: Snapshot) -> Iterator[Problem]:
    for device, state in snapshot.states.items():
        yield from ((("states", device, *path), problem) for path, problem in _state_problems(state))
    for device, activity in snapshot.activity.items():
        if not _SHORTEST_SECONDS <= activity.seconds < _LARGEST_RISE:
            yield ("activity", device, "seconds"), "This is not a possible interval."
        for port, rises in activity.ports.items():
            for name, rise in rises.items():
                path = ("activity", device, "ports", port, name)
                if name not in _COUNTER_NAMES:
                    yield path, "There is no such counter."
                if not 0 <= rise <= _LARGEST_RISE:
                    yield path, "A rise is a number from 0 up. Leave out a counter that was reset."


def _state_problems(state: State) -> Iterator[Problem]:
    names = set()
    for index, port in enumerate(state.ports):
        if port.name in names:
            yield ("ports", index, "name"), "The device has another port of this name."
        names.add(port.name)
        yield from _address_problems(("ports", index, "addresses"), port.addresses)
    yield from _address_problems(("gateways",), state.gateways)


def _address_problems(path: tuple[str | int, ...], addresses: tuple[Address, ...]) -> Iterator[Problem]:
    for index, address in enumerate(addresses):
        try:
            ip_interface(address.cidr)
        except ValueError:
            yield (*path, index, "cidr"), "This is not an address such as 192.0.2.1/24."
