"""What the wizard shows before it plans: each path's hops side by side, and the operator's own part."""

from collections.abc import Iterator
from typing import NamedTuple

from lossless.compare import compare
from lossless.storage import PROTOCOL_LABELS, is_nvme
from lossless.values import UNSUPPORTED, PortRef
from lossless.wanted import wanted_by_device
from lossless.wording import SETTING_LABELS, describe
from provisioning.wizards.attach.composing import Proposal

_PLAIN = ("tagged_vlans", "untagged_vlan", "mtu")
_LOSSLESS = ("rdma_priority", "trust", "pfc_priorities", "pause")


class Cell(NamedTuple):
    now: str
    # Empty if the design asks for nothing else here.
    wanted: str = ""
    unknown: bool = False


class Comparison(NamedTuple):
    title: str
    hops: list[PortRef]
    rows: list[tuple[str, list[Cell]]]


def comparisons(proposal: Proposal) -> Iterator[Comparison]:
    topology = proposal.topology
    wanted = wanted_by_device(proposal.intent, topology.states)
    shown = _PLAIN if proposal.profile.transport == "tcp" else _PLAIN + _LOSSLESS

    def cell(ref: PortRef, setting: str) -> Cell:
        settings, own = topology.settings(ref), wanted[ref.device][ref.port]
        differences = {each.setting for each in compare(own, settings, topology.states[ref.device].role)}
        now = getattr(settings, setting)
        if now == UNSUPPORTED or (setting == "rdma_priority" and ref.device not in topology.ends):
            return Cell("n/a")
        aim = describe(setting, getattr(own, setting)) if setting in differences else ""
        return Cell(describe(setting, now), aim, unknown=now is None)

    for login in proposal.wanted.logins:
        host, target = PortRef(proposal.ends.host, login.port), PortRef(login.target, login.target_port)
        facing = (topology.logical(far) for end in (host, target) for far in proposal.facing(end))
        hops = [
            ref for ref in dict.fromkeys((host, *facing, target)) if ref.port in wanted.get(ref.device, ())
        ]
        hops.sort(key=lambda ref: ref == target)
        yield Comparison(
            f"{login.source_address} to {login.address}"
            + (f", controller {login.controller}" if login.controller else ""),
            hops,
            [(SETTING_LABELS[setting], [cell(ref, setting) for ref in hops]) for setting in shown],
        )


def by_hand(proposal: Proposal) -> list[tuple[str, str]]:
    """Each device with what the operator has to do on it. The change waits at these."""
    return [
        (name, f"{step.title}. {step.instructions}")
        for name, plan in proposal.plans.items()
        for step in plan.steps
        if step.by_hand
    ]


def cautions(proposal: Proposal) -> list[tuple[str, str]]:
    """Each device with what the plan leaves to others."""
    found = [
        (name, f"{SETTING_LABELS.get(limit.setting, limit.setting)}: {limit.reason}")
        for name, plan in proposal.plans.items()
        for limit in plan.limits
        if limit.setting not in SETTING_LABELS or limit.setting == "mtu"
    ]
    ends, answers = proposal.ends, proposal.answers
    portals = {portal.address for portal in ends.storage("target").portals or ()}
    portals.update(login.address for login in proposal.wanted.logins)
    for login in ends.storage("host").logins or ():
        if login.address in portals and is_nvme(login.protocol) != is_nvme(answers.protocol):
            label = PROTOCOL_LABELS[login.protocol]
            advice = (
                "" if answers.stornext else " Log out of that, or go back and limit StorNext to NVMe disks."
            )
            found.append(
                (ends.host, f"It is logged in over {label} too, so it will see volumes twice.{advice}")
            )
    if len(answers.paths) == 1:
        found.append((ends.host, "With one side, any fault or change on it takes storage away."))
    return list(dict.fromkeys(found))
