"""Damaged frames traced to the cable that damages them, and links that come and go."""

from collections import defaultdict

from lossless.checks.evaluation import Evaluation
from lossless.counters import Counter
from lossless.findings import Severity
from lossless.values import PortRef
from lossless.wording import listed

# Each a second.
NOTICEABLE_ERRORS = 0.1
SEVERE_ERRORS = 10
# In one interval. Plugging a cable in counts one, and a port reset two.
FLAPS = 3


def check_link_errors(run: Evaluation) -> None:
    damaged: dict[PortRef, float] = {}
    for device in run.devices & run.snapshot.activity.keys():
        for port, rises in run.snapshot.activity[device].ports.items():
            if Counter.CRC_ERRORS not in rises and Counter.FEC_UNCORRECTED not in rises:
                continue
            run.passed("link_errors", device)
            if rises.get(Counter.CRC_ERRORS) or rises.get(Counter.FEC_UNCORRECTED):
                ref = PortRef(device, port)
                rate = run.rise(ref, Counter.CRC_ERRORS) or run.rise(ref, Counter.FEC_UNCORRECTED) or 0
                if rate >= NOTICEABLE_ERRORS and run.topology.ports[ref].kind == "physical":
                    damaged[ref] = rate
    arriving: dict[str, float] = defaultdict(float)
    for ref, rate in damaged.items():
        arriving[ref.device] += rate
    # By switch, the ports of its neighbours that receive damaged frames which it only forwarded.
    passed_on: dict[str, list[PortRef]] = defaultdict(list)
    sources = set()
    for ref, rate in damaged.items():
        far = run.topology.far_end.get(ref)
        if far and _only_forwards(run, far, ref, rate, arriving[far.device] - damaged.get(far, 0)):
            passed_on[far.device].append(ref)
        else:
            sources.add(ref)
    victims_of = {device: _downstream(device, passed_on) for device in {ref.device for ref in sources}}
    # Switches that all seem to pass errors round a ring cannot all be innocent.
    explained = set().union(*victims_of.values())
    sources |= damaged.keys() - explained
    for ref in run.one_for_each_cable(sources):
        victims = sorted(victims_of.get(ref.device, set()) - {ref})
        if on_paths := [each for each in (ref, *victims) if each in run.wires]:
            _report_errors(run, ref, damaged[ref], victims, on_paths)


def _only_forwards(run: Evaluation, sender: PortRef, receiver: PortRef, rate: float, upstream: float) -> bool:
    """A cut-through switch forwards a damaged frame and counts it as an output error."""
    if sender.device in run.topology.ends or run.rise(receiver, Counter.FEC_UNCORRECTED):
        return False
    sent = run.rise(sender, Counter.TX_ERRORS)
    # Halved, because the two devices are not polled at the same instant.
    return upstream >= rate / 2 and (sent is None or sent >= rate / 2)


def _downstream(switch: str, passed_on: dict[str, list[PortRef]]) -> set[PortRef]:
    found: set[PortRef] = set()
    waiting = [switch]
    while waiting:
        fresh = set(passed_on.get(waiting.pop(), ())) - found
        found |= fresh
        waiting += {ref.device for ref in fresh}
    return found


def _report_errors(
    run: Evaluation, ref: PortRef, rate: float, victims: list[PortRef], on_paths: list[PortRef]
) -> None:
    far = run.topology.far_end.get(ref)
    summary = f"The cable {f'from {far} to' if far else 'into'} {ref} damages frames."
    if victims:
        summary += f" The errors on {listed(victims)} are passed on from it."
    for each in (ref, *victims):
        run.failed("link_errors", each.device)
        run.explains_loss_at(each)
    run.report(
        "link_errors",
        Severity.CRITICAL if rate >= SEVERE_ERRORS else Severity.WARNING,
        ref,
        summary,
        expected="no errors",
        actual=f"{rate:,.1f} a second",
        fix="Check the light levels, then clean or replace the cable and optics. No QoS setting will help.",
        affected=run.affected(*on_paths),
    )


def check_flapping(run: Evaluation) -> None:
    flapping = {}
    for wire in run.wires:
        rate = run.rise(wire, Counter.LINK_FLAPS)
        if rate is not None:
            run.passed("flapping", wire.device)
            seconds = run.snapshot.activity[wire.device].seconds
            if round(rate * seconds) >= FLAPS:
                flapping[wire] = f"{rate * seconds:,.0f} changes in {seconds:,.0f} s"
                run.failed("flapping", wire.device)
    for wire in run.one_for_each_cable(flapping):
        run.explains_loss_at(wire)
        run.report(
            "flapping",
            Severity.WARNING,
            wire,
            f"The link on {wire} keeps going down and up.",
            expected="a steady link",
            actual=flapping[wire],
            fix="Reseat or replace the cable and optics, and check that speed and FEC agree at both ends.",
        )
