"""Ports and cards that stand out from their like."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lossless.checks.evaluation import Evaluation
from lossless.findings import Severity
from lossless.state import Adapter
from lossless.values import PortRef, known

T = TypeVar("T")

SLOWEST_RDMA_MBPS = 10_000
_NO_FEC = ("off", "none")


def _usual(values: Iterable[T], rank: Callable[[T], Any]) -> T:
    """The most common value. A tie goes to the one that ranks highest."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], rank(value)))


def _card(run: Evaluation, wire: PortRef) -> Adapter | None:
    name = run.topology.ports[wire].adapter
    return next((each for each in run.topology.states[wire.device].adapters if each.name == name), None)


def _gigabits(speed_mbps: int) -> str:
    return f"{speed_mbps / 1000:g} Gb/s"


def check_speed(run: Evaluation) -> None:
    topology = run.topology
    groups: dict[object, dict[PortRef, int]] = defaultdict(dict)
    for wire, routes in run.wires.items():
        speed, far = topology.ports[wire].speed_mbps, topology.far_end.get(wire)
        if not speed or topology.is_down(wire):
            continue
        if wire.device in topology.ends:
            card = _card(run, wire)
            kind = card.model if card and card.model else wire.device
            groups[kind, routes.network.purpose][wire] = speed
        elif wire in topology.lag_of and far and far.device not in topology.ends and wire < far:
            groups[topology.lag_of[wire]][wire] = speed
    for speeds in groups.values():
        usual = _usual(speeds.values(), int)
        for wire, speed in speeds.items():
            least = max(usual, 0 if run.wires[wire].profile.transport == "tcp" else SLOWEST_RDMA_MBPS)
            run.passed("speed", wire.device)
            if speed < least:
                why = f"its like run at {_gigabits(usual)}" if speed < usual else "RDMA storage needs more"
                run.report(
                    "speed",
                    Severity.WARNING,
                    wire,
                    f"{wire} runs at {_gigabits(speed)}; {why}. A slow port holds back its senders.",
                    expected=_gigabits(least),
                    actual=_gigabits(speed),
                    fix="Check the cable, the optics and the speed set at both ends.",
                )


def check_fec(run: Evaluation) -> None:
    """A link that is up agrees on FEC, and its kind follows the cable, so only its absence stands out."""
    topology = run.topology
    groups: dict[int | None, dict[PortRef, str]] = defaultdict(dict)
    for wire in run.wires:
        port = topology.ports[wire]
        if port.fec and port.link_up:
            groups[port.speed_mbps][wire] = port.fec.casefold()
    for modes in groups.values():
        usual = _usual(modes.values(), lambda mode: (mode not in _NO_FEC, mode))
        bare = {wire for wire, mode in modes.items() if mode in _NO_FEC and usual not in _NO_FEC}
        for wire in modes:
            run.passed("fec", wire.device)
        for wire in run.one_for_each_cable(bare):
            run.report(
                "fec",
                Severity.WARNING,
                wire,
                f"{wire} runs without FEC, unlike other links of its speed. Bit errors become lost frames.",
                expected=usual,
                actual=modes[wire],
                fix="Set the same FEC at both ends of the cable.",
            )


def check_versions(run: Evaluation) -> None:
    groups: dict[tuple[str, ...], dict[tuple[str, str], str]] = defaultdict(dict)
    for wire in run.wires:
        card = _card(run, wire) if wire.device in run.topology.ends else None
        if card is None or card.model is None:
            continue
        if card.firmware:
            groups["firmware", card.model][wire.device, card.name] = card.firmware
        if card.driver_version:
            platform = run.topology.states[wire.device].platform
            groups["driver", card.model, platform][wire.device, card.name] = card.driver_version
    for (kind, model, *_), versions in groups.items():
        usual = _usual(versions.values(), _version_numbers)
        for (device, name), version in versions.items():
            run.passed("versions", device)
            if _version_numbers(version) != _version_numbers(usual):
                run.report(
                    "versions",
                    Severity.WARNING,
                    device,
                    f"{name} in {device} has {kind} {version}; other {model} cards have {usual}.",
                    subject=f"{name} {kind}",
                    expected=usual,
                    actual=version,
                    fix=f"Bring all {model} cards to one {kind} version, one host at a time.",
                )


def _version_numbers(version: str) -> tuple[float, ...]:
    # What follows a space or bracket is a board's id or a build note.
    return tuple(map(float, re.findall(r"[0-9]+", re.split(r"[ (]", version.strip())[0])))


def check_storage_health(run: Evaluation) -> None:
    for device in run.devices & run.topology.states.keys():
        if health := known(run.topology.states[device].storage_health):
            run.passed("storage_health", device)
            if not health.healthy and run.has_failed("paths", device):
                run.failed("storage_health", device)
            elif not health.healthy:
                run.report(
                    "storage_health",
                    Severity.WARNING,
                    device,
                    f"The storage on {device} could not stand another loss.",
                    expected="healthy",
                    actual=health.detail or "degraded",
                    fix="Restore its paths or let it finish repairing before changing the fabric.",
                )
