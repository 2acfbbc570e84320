"""Finds devices and ports by name, address, MAC, serial, NQN or IQN.

Each device has one SearchText, with a line for each value that it or one of its ports can be found by.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, NamedTuple

from django.db.models import Case, Q, When
from django.db.models.functions import Length

from core.access import Actor
from inventory.models import CurrentState, Device, Endpoint, Port, SearchText

MOST_FOUND = 50

# What is left of a MAC in any spelling, and the spelling of BSD and Solaris, which drops leading zeros.
_MAC_PUNCTUATION = re.compile(r"^0x|[-.:\s]")
_MAC_DIGITS = re.compile("[0-9a-f]{12}")
_SHORT_OCTETS = re.compile("([0-9a-f]{1,2}[:-]){5}[0-9a-f]{1,2}")
_PART_OF_A_MAC = re.compile("[0-9a-f]{4,12}")
_LIKE_IPV4 = re.compile(r"\d{0,3}(\.\d{0,3})+")
_DEVICE_FIELDS = {
    "name": "Name",
    "hostname": "Host name",
    "serial": "Serial",
    "noted_address": "Address",
    "site": "Site",
    "rack": "Rack",
}
_SLICE = 500

# A port's id, what the value is, and the value. A candidate has its device's id in front.
Term = tuple[int | None, str, str | None]
Candidate = tuple[int, int | None, str, str]


class Hit(NamedTuple):
    device: Device
    port: Port | None
    # What matched, such as "MAC", and its whole value.
    matched: str
    value: str


def mac_of(text: str) -> str:
    """Lower case with colons, or empty if the text is not a MAC."""
    text = text.strip().lower()
    if _SHORT_OCTETS.fullmatch(text):
        return ":".join(octet.zfill(2) for octet in re.split("[:-]", text))
    digits = _MAC_PUNCTUATION.sub("", text)
    return bytes.fromhex(digits).hex(":") if _MAC_DIGITS.fullmatch(digits) else ""


def in_slices(ids: Collection[int]) -> Iterator[list[int]]:
    """Few enough for one query each."""
    ordered = sorted(ids)
    return (ordered[start : start + _SLICE] for start in range(0, len(ordered), _SLICE))


def index(device_ids: Collection[int]) -> None:
    """Call in the action that alters these devices' ports or state."""
    for some in in_slices(device_ids):
        terms: dict[int, list[Term]] = defaultdict(list)
        for device_id, text in CurrentState.objects.filter(device__in=some).values_list("device", "text"):
            terms[device_id] += [(None, *term) for term in _terms_of_state(json.loads(text))]
        for device_id, pk, port in Port.objects.filter(device__in=some).values_list(
            "device", "pk", "document"
        ):
            terms[device_id] += [(pk, *term) for term in _terms_of_port(port)]
        _store([_extended(SearchText(device_id=device_id), terms[device_id]) for device_id in some])


def add(ports: Iterable[Port]) -> None:
    """Quicker than `index` for ports that are new, since their devices' other ports are not read again."""
    terms: dict[int, list[Term]] = defaultdict(list)
    unread = set()
    for port in ports:
        if not port.device.read_at:
            unread.add(port.device_id)
        terms[port.device_id] += [(port.pk, *term) for term in _terms_of_port(port.document)]
    for some in in_slices(terms):
        stored = {pk: SearchText(device_id=pk) for pk in some if pk in unread} | SearchText.objects.in_bulk(
            some
        )
        _store([_extended(row, terms[device_id]) for device_id, row in stored.items()])
        index(set(some) - stored.keys())


def _store(rows: list[SearchText]) -> None:
    SearchText.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["device"], update_fields=["text", "places"]
    )


def _extended(row: SearchText, terms: list[Term]) -> SearchText:
    """Every line has a line break on both sides, so that a whole value can be told from a part of one."""
    row.text = (row.text or "\n") + "".join(f"{' '.join(value.split())}\n" for *_, value in terms if value)
    row.places += [[port_id, what] for port_id, what, value in terms if value]
    return row


def _terms_of_state(state: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    storage = state.get("storage") or {}
    for holder in (storage, *storage.get("controllers", ())):
        yield from (("NQN", holder.get("nqn")), ("IQN", holder.get("iqn")))
    for host in storage.get("hosts") or ():
        yield from (("Initiator", initiator) for initiator in host["initiators"])
    yield from (("Portal", portal["address"]) for portal in storage.get("portals") or ())
    yield from (("Gateway", gateway["cidr"]) for gateway in state.get("gateways", ()))
    yield "Chassis ID", mac_of(chassis := state.get("chassis_id") or "") or chassis


def _terms_of_port(port: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    yield from (("Name", port["name"]), ("MAC", port.get("mac")), ("Description", port.get("description")))
    yield from (("Address", address["cidr"]) for address in port.get("addresses", ()))


def _spellings(text: str) -> set[str]:
    """How the text may be stored."""
    text = " ".join(text.split())
    if mac := mac_of(text):
        return {text, mac}
    with suppress(ValueError):
        return {text, str(ip_address(text))}
    digits = _MAC_PUNCTUATION.sub("", text.lower())
    if _PART_OF_A_MAC.fullmatch(digits) and not _LIKE_IPV4.fullmatch(text):
        # A fragment of odd length has half an octet at one end or the other.
        splits = [(digits[:cut], digits[cut:]) for cut in range(1 + len(digits) % 2)]
        return {text, *(":".join(filter(None, [head, *re.findall("..?", rest)])) for head, rest in splits)}
    return {text}


def _containing(field: str, spellings: Collection[str]) -> Q:
    return Q(*((f"{field}__icontains", each) for each in spellings), _connector=Q.OR)


def find(actor: Actor, text: str) -> list[Hit]:
    """Up to MOST_FOUND devices and then as many ports. A whole value ranks above a part of one."""
    spellings = _spellings(text)
    folded = [each.lower() for each in spellings]
    by_device: dict[int, tuple[str, str]] = {}
    by_port: dict[int, tuple[str, str]] = {}
    for device_id, port_id, what, value in _best_first(folded, _candidates(actor, spellings)):
        found, key = (by_port, port_id) if port_id else (by_device, device_id)
        if len(found) < MOST_FOUND:
            found.setdefault(key, (what, value))
    devices = Device.objects.select_related("fabric").in_bulk(by_device)
    ports = Port.objects.select_related("device__fabric").in_bulk(by_port)
    return [Hit(devices[pk], None, *match) for pk, match in by_device.items() if pk in devices] + [
        Hit(ports[pk].device, ports[pk], *match) for pk, match in by_port.items() if pk in ports
    ]


def _best_first(folded: list[str], candidates: Iterator[Candidate]) -> list[Candidate]:
    def is_partial(candidate: Candidate) -> bool:
        value = candidate[3].lower()
        return value not in folded and value.partition("/")[0] not in folded

    return sorted(
        (each for each in candidates if any(part in each[3].lower() for part in folded)), key=is_partial
    )


def _candidates(actor: Actor, spellings: set[str]) -> Iterator[Candidate]:
    """Everything on the first devices that have a match, those with a whole one first."""
    own = Q(*(_containing(name, spellings) for name in (*_DEVICE_FIELDS, "tags")), _connector=Q.OR)
    whole = Q(*((f"{name}__iexact", each) for name in _DEVICE_FIELDS for each in spellings), _connector=Q.OR)
    devices = actor.visible(Device.objects.filter(own)).order_by(Case(When(whole, then=0), default=1), "name")
    for row in devices.values("pk", "tags", *_DEVICE_FIELDS)[:MOST_FOUND]:
        yield from ((row["pk"], None, what, row[name]) for name, what in _DEVICE_FIELDS.items())
        yield from ((row["pk"], None, "Tag", tag) for tag in row["tags"])
    endpoints = actor.visible(Endpoint.objects.filter(_containing("address", spellings)))
    for device_id, address in endpoints.order_by(Length("address"), "address").values_list(
        "device", "address"
    )[:MOST_FOUND]:
        yield device_id, None, "Address", address
    texts = actor.visible(SearchText.objects.filter(_containing("text", spellings)))
    whole = _containing("text", [f"\n{each}{end}" for each in spellings for end in "\n/"])
    ranked = texts.order_by(Case(When(whole, then=0), default=1), "device__name")
    for device_id, lines, places in ranked.values_list("device", "text", "places")[:MOST_FOUND]:
        for (port_id, what), value in zip(places, lines.split("\n")[1:-1], strict=True):
            yield device_id, port_id, what, value
