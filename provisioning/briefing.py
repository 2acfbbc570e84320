"""Writes a plan's preview: what it refuses, leaves undone, risks, clears and causes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lossless import exposure
from lossless.compare import compare
from lossless.exposure import DeviceStep
from lossless.findings import Finding, Severity
from lossless.goals import Goal
from lossless.intent import Intent
from lossless.joining import unlike_siblings
from lossless.prediction import predict_findings
from lossless.snapshot import Snapshot
from lossless.state import State
from lossless.steps import DevicePlan, Evidence, Impact
from lossless.values import PortRef
from lossless.waves import Wave
from lossless.wording import SETTING_LABELS, describe, some
from provisioning.preview import Acknowledgement, Preview, UnmetSetting, WavePreview

# No command mends these, and a host that joined with one would be cut off.
CABLING_FAULTS = ("miscabled", "single_switch")


class Part(NamedTuple):
    """One device's share of a plan. `goal` is None when the steps undo another change's."""

    goal: Goal | None
    plan: DevicePlan
    # Member ports that the device no longer reports.
    missing: Sequence[str] = ()
    read_only: bool = False
    # A revert that could not use the original's undo.
    replanned: bool = False


def brief(
    now: Snapshot,
    proposed: Intent,
    parts: Mapping[str, Part],
    waves: Sequence[Wave],
    *,
    reverted: Preview | None,
) -> Preview:
    steps = [each for wave in waves for stage in wave.stages for each in stage]
    result = exposure.after(now, steps)
    prediction = predict_findings(now, proposed, result)
    # Putting back a fault that the reverted change fixed is what reverting it means.
    fixed_then = {finding.key for finding in reverted.clears} if reverted else set()
    returning = [finding for finding in prediction.harmful if finding.key in fixed_then]
    refusals = [f"{name}: {refusal}" for name, part in parts.items() for refusal in part.plan.refusals]
    refusals += [
        f"{finding.summary} {finding.fix}"
        for finding in prediction.brought
        if finding.code in CABLING_FAULTS and finding.severity == Severity.CRITICAL and not reverted
    ]
    # A plan that is already short of a device says nothing about the state that a whole one would leave.
    if steps and not refusals:
        refusals += [f"{wave.title}: {refusal}" for wave in waves for refusal in wave.exposure.refusals]
        refusals += [
            f"It would cause a critical finding: {finding.summary}"
            for finding in prediction.harmful
            if finding not in returning
        ]
    return Preview(
        waves=tuple(map(_wave_preview, waves)),
        refusals=tuple(dict.fromkeys(refusals)),
        acknowledgements=tuple(_acknowledgements(now, waves, steps, returning)),
        limits=tuple(
            limit
            for name, part in parts.items()
            if not part.plan.refusals
            for limit in _limits(name, part, result.states[name])
        ),
        notes=(*_notes(now, proposed, parts, waves, steps), *unlike_siblings(now, proposed, result)),
        clears=tuple(prediction.cleared),
        causes=tuple(prediction.caused),
        leaves=tuple(prediction.brought),
    )


def _wave_preview(wave: Wave) -> WavePreview:
    return WavePreview(
        title=wave.title,
        kind=wave.kind,
        sides=tuple(sorted(wave.sides)),
        canaries=tuple(sorted(wave.canaries)),
        unsettled_sides=tuple(sorted(wave.unsettled_sides)),
        outages=tuple(sorted(wave.exposure.outages)),
        blind_ports=tuple(sorted(map(str, wave.exposure.blind))),
    )


def _acknowledgements(
    now: Snapshot, waves: Sequence[Wave], steps: Sequence[DeviceStep], returning: Sequence[Finding]
) -> Iterator[Acknowledgement]:
    disturbed = exposure.disturbed_ports(steps)
    ports = {
        PortRef(name, port.name): port
        for name in {ref.device for ref in disturbed}
        for port in now.states[name].ports
    }
    risks = {
        "outage": (
            {end for wave in waves for end in wave.exposure.outages},
            "{} will lose storage for a moment: the design has no other path.",
        ),
        "logs_out": (
            {each.device for each in steps if each.step.logs_out},
            "{} will be logged out of storage. Stop using those volumes first.",
        ),
        "unknown_neighbour": (
            {str(port) for wave in waves for port in wave.exposure.blind},
            "Whatever is cabled to {} is in no network, so it may lose its last path.",
        ),
        "management": (
            {str(ref) for ref in disturbed if ref in ports and ports[ref].carries_management},
            "Management traffic also uses {}, and will be interrupted.",
        ),
        "no_read_back": (
            {each.device for each in steps if not each.step.can_read_back},
            "A step on {} cannot be read back, so its success cannot be proved.",
        ),
        "no_undo": (
            {each.device for each in steps if not each.step.can_undo},
            "A step on {} cannot be undone.",
        ),
        "restores_fault": (
            {f"{finding.device} {finding.port}".strip() for finding in returning},
            "This puts back the critical faults that the original change fixed on {}.",
        ),
    }
    for code, (names, text) in risks.items():
        if names:
            yield Acknowledgement(code=code, text=text.format(some(names)))
    for each in steps:
        if words := each.step.confirmation:
            yield Acknowledgement(
                code=words,
                text=f"This can never be taken back: {each.step.title} on {each.device}.",
                typed=True,
            )


def _limits(name: str, part: Part, result: State) -> Iterator[UnmetSetting]:
    """Every wanted setting that the plan does not reach, whether or not the driver explained it."""
    reasons = {(limit.port, limit.setting): limit.reason for limit in part.plan.limits}
    ports = result.port_by_name
    for port, wanted in part.goal.ports.items() if part.goal else ():
        for each in compare(wanted, ports[port].in_force, result.role):
            fallback = {
                "unsupported": "This platform has no such setting.",
                "unknown": "It could not be read, so it is left alone.",
                "differs": f"It stays {describe(each.setting, each.actual)}.",
            }[each.kind]
            reasons.setdefault(
                (port, each.setting), "Dropless only reads this platform." if part.read_only else fallback
            )
    grouped = defaultdict(list)
    for (port, setting), reason in reasons.items():
        grouped[SETTING_LABELS.get(setting, setting), reason].append(port)
    if part.missing:
        grouped["Port", "The device no longer reports it."] = list(part.missing)
    for (setting, reason), names in grouped.items():
        yield UnmetSetting(device=name, ports=tuple(names), setting=setting, reason=reason)


def _notes(
    now: Snapshot,
    proposed: Intent,
    parts: Mapping[str, Part],
    waves: Sequence[Wave],
    steps: Sequence[DeviceStep],
) -> Iterator[str]:
    if not proposed.networks and not steps:
        yield "No ports are in a network yet, so there is nothing to plan."
    together = {each.step.title: each.step.spans for each in steps if each.step.spans}
    for title, names in together.items():
        yield f"{title} changes {some(names)} at the same time, once storage is healthy."
    if nodes := {wave.title for wave in waves if wave.kind == "node" and wave.sides} - set(together):
        yield f"Some settings on {some(nodes)} cover both sides. They go one node at a time, while storage is healthy."
    for side in sorted({side for wave in waves for side in wave.unsettled_sides}):
        yield f"Side {side} moves to the new design over several waves. Until the last, it may drop frames."
    members = {ref for _, ref in proposed.memberships()}
    for name, part in parts.items():
        own = [each.step for each in steps if each.device == name]
        if not own:
            continue
        ports = now.states[name].port_by_name
        bundled = {
            member for port in ports.values() if (name, port.name) in members for member in port.members
        }
        reached = {effect.port for step in own for effect in step.effects}
        reached.update(port for step in own if step.impact != Impact.NONE for port in step.ports)
        if others := [
            port
            for port in reached - bundled
            if (name, port) not in members and port in ports and ports[port].link_up
        ]:
            yield f"{name} shares these settings with ports that are in no network: {some(others)}."
        saves = any(step.kind == "save" for step in own)
        if saves and now.states[name].role == "switch" and any(port.saved for port in ports.values()):
            yield f"{name} has unsaved settings already. Saving keeps those too."
        if any(step.evidence == Evidence.UNCONFIRMED for step in own):
            yield f"Some commands for {name} are unconfirmed by the vendor's documentation. They are labelled below."
        if part.replanned:
            yield f"{name} has changed since, so it is planned afresh for the restored intent."
    for ref, adopted in proposed.adopted().items():
        if ref.device in parts:
            labels = (SETTING_LABELS.get(setting, setting) for setting in adopted)
            yield f"{ref} keeps the value that was adopted for {some(labels)}."
