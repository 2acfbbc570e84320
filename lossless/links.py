"""Cables, worked out from what each port hears by LLDP."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from lossless.snapshot import Link
from lossless.state import Neighbour, State
from lossless.values import PortRef

_CABLED_KINDS = ("physical", "management")
_MAC = re.compile(r"(?:[0-9a-f]{2}[:. -]?){5}[0-9a-f]{2}")
_SERIAL_SUFFIX = re.compile(r"\([^()]*\)$")


def links_from_lldp(states: Mapping[str, State]) -> tuple[Link, ...]:
    """Each cable once, whichever end heard the other. A port with rival claims on it gets none."""
    directory = _Directory(states)
    claims: dict[PortRef, set[PortRef]] = defaultdict(set)
    for device, state in states.items():
        for port in state.ports:
            if port.kind not in _CABLED_KINDS:
                continue
            for neighbour in port.neighbours:
                far = directory.find(neighbour)
                # A host can hear its own firmware, or its other port through a virtual switch.
                if far and far.device != device:
                    near = PortRef(device, port.name)
                    claims[near].add(far)
                    claims[far].add(near)
    sole = {near: next(iter(fars)) for near, fars in claims.items() if len(fars) == 1}
    return tuple(Link(a=a, b=b) for a, b in sorted(sole.items()) if a < b and b in sole)


def strangers(states: Mapping[str, State]) -> Iterator[tuple[PortRef, Neighbour]]:
    """What is heard on ports where no speaker is one of these devices."""
    directory = _Directory(states)
    for device, state in states.items():
        for port in state.ports:
            if not any(directory.find(each) or directory.device(each) for each in port.neighbours):
                yield from ((PortRef(device, port.name), each) for each in port.neighbours)


class _Directory:
    """Every way in which a neighbour may name a device or a port."""

    def __init__(self, states: Mapping[str, State]) -> None:
        self._devices: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._by_mac: dict[str, set[PortRef]] = defaultdict(set)
        self._ports: dict[tuple[str, str, str], set[PortRef]] = defaultdict(set)
        for device, state in states.items():
            self._add(device, state)

    def _add(self, device: str, state: State) -> None:
        names = [("chassis", _plain(state.chassis_id)), *_host_names(state.hostname)]
        names += [(f"inventory {kind}", name) for kind, name in _host_names(device)]
        for port in state.ports:
            if port.kind not in _CABLED_KINDS:
                continue
            ref, mac = PortRef(device, port.name), _plain(port.mac)
            names.append(("mac", mac))
            if mac:
                self._by_mac[mac].add(ref)
            spellings = [("name", port.name), ("mac", mac), ("description", port.description)]
            for kind, text in (*spellings, *(("name", alias) for alias in port.aliases)):
                if text:
                    self._ports[device, kind, _plain(text)].add(ref)
        for kind, name in names:
            if name:
                self._devices[kind, name].add(device)

    def find(self, neighbour: Neighbour) -> PortRef | None:
        port_id, chassis = _plain(neighbour.port_id), _plain(neighbour.chassis_id)
        if by_mac := _sole(self._by_mac.get(port_id, ())):
            return by_mac
        device = self.device(neighbour)
        if device is None:
            return None
        description = _plain(neighbour.port_description)
        for kind, text in (
            ("name", port_id),
            ("name", description),
            ("description", port_id),
            ("description", description),
        ):
            if found := _sole(self._ports.get((device, kind, text), ())):
                return found
        # A host's chassis id is the MAC of any one of its ports, so it names the port only by default.
        return None if port_id else _sole(self._ports.get((device, "mac", chassis), ()))

    def device(self, neighbour: Neighbour) -> str | None:
        chassis = _plain(neighbour.chassis_id)
        names = [*_host_names(neighbour.system_name), *_host_names(neighbour.chassis_id)]
        for key in (
            ("chassis", chassis),
            ("mac", chassis),
            *names,
            *((f"inventory {kind}", name) for kind, name in names),
        ):
            devices = self._devices.get(key, set())
            if len(devices) == 1:
                return next(iter(devices))
        return None


def _sole(refs: Iterable[PortRef]) -> PortRef | None:
    found = iter(refs)
    first = next(found, None)
    return first if next(found, None) is None else None


def _plain(text: str | None) -> str:
    """Without case or spaces, and a MAC without its separators."""
    folded = (text or "").strip().casefold()
    return re.sub(r"[:. -]", "", folded) if _MAC.fullmatch(folded) else folded.replace(" ", "")


def _host_names(text: str | None) -> Iterator[tuple[str, str]]:
    name = _SERIAL_SUFFIX.sub("", _plain(text)).rstrip(".")
    yield "full name", name
    short = name.partition(".")[0]
    if not short.isdigit():
        yield "short name", short
