"""Loads current states. Each is parsed once in a process, and known again by the digest of its text."""

from functools import lru_cache
from hashlib import md5
from weakref import WeakValueDictionary

from django.db.models import QuerySet
from django.db.models.functions import MD5

from inventory.models import CurrentState, Device, Fabric
from lossless.state import Port, Settings, State

_parsed: WeakValueDictionary[str, State] = WeakValueDictionary()
# Keeps each fabric's latest states alive for the next caller.
_latest: dict[int, list[State]] = {}
_settings: WeakValueDictionary[str, Settings] = WeakValueDictionary()


def states_of(fabric: Fabric) -> dict[str, State]:
    states = by_device_name(CurrentState.objects.filter(device__fabric=fabric))
    _latest[fabric.pk] = list(states.values())
    return states


def state_of(device: Device) -> State | None:
    texts = CurrentState.objects.filter(pk=device.pk).values_list("text", flat=True)
    return next(map(parsed, texts), None)


# An open page asks for its device again every few seconds.
@lru_cache(maxsize=32)
def parsed(text: str) -> State:
    return _from_text(md5(text.encode(), usedforsecurity=False).hexdigest(), text)


def _from_text(digest: str, text: str) -> State:
    return _parsed.get(digest) or _parsed.setdefault(digest, _compact(State.model_validate_json(text)))


def by_device_name(rows: QuerySet[CurrentState]) -> dict[str, State]:
    """For rows of one fabric, in the order of the names."""
    digested = rows.annotate(digest=MD5("text")).order_by("device__name")
    listed = digested.values_list("pk", "device__name", "digest")
    known = {pk: (name, _parsed.get(digest)) for pk, name, digest in listed}
    if unseen := [pk for pk, (_, state) in known.items() if state is None]:
        # The digest is read again with the text, since a read may have been stored in between.
        for pk, digest, text in (
            digested.filter(pk__in=unseen).values_list("pk", "digest", "text").iterator(50)
        ):
            known[pk] = known[pk][0], _from_text(digest, text)
    return {name: state for name, state in known.values() if state is not None}


class _PortFields:
    """Python keeps one table of keys for the `__dict__` of all of a plain class's instances."""


_port_fields = _PortFields()
for _name in Port.model_fields:
    setattr(_port_fields, _name, None)


def _compact(state: State) -> State:
    """Ports share their table of keys, and devices their equal settings. Values are frozen, so that is safe."""
    shared: dict[int, Settings] = {}
    for port in state.ports:
        fields = vars(_port_fields).copy()
        for name, each in vars(port).items():
            fields[name] = each
        if (key := id(port.in_force)) not in shared:
            shared[key] = _settings.setdefault(port.in_force.model_dump_json(), port.in_force)
        fields["in_force"] = shared[key]
        object.__setattr__(port, "__dict__", fields)
    return state
