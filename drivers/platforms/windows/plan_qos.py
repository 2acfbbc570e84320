"""The edits that take effect at once: marking policies, traffic classes, PFC and the willing bit."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Literal

from drivers.platforms.windows.cmdlets import Declined, edit, exactly, interface, listed, literal
from drivers.platforms.windows.host import (
    SMB_DIRECT_PORT,
    Host,
    Policy,
    Traffic,
    TrafficClass,
    foremost,
    lasting,
)
from drivers.platforms.windows.needs import agreed, shares, uses_dcb
from lossless.steps import Edit
from lossless.values import UNSUPPORTED
from lossless.wanted import Wanted

# The default class always keeps 1%.
MOST_PERCENT = 99

_NEW_POLICY = {
    "smb_direct": ("SMB Direct", f"-NetDirectPortMatchCondition {SMB_DIRECT_PORT}"),
    "cluster": ("Cluster", "-Cluster"),
}


class QosEdits:
    """Collects edits, keeping `host` as they would leave it."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.edits: list[Edit] = []

    def reach(
        self, wanted: Mapping[str, Wanted], needs: Mapping[str, Wanted], willing: Collection[str]
    ) -> None:
        """`willing` names the ports that were seen to follow their peer."""
        nics = self.host.nics
        on_dcb = {
            name: need
            for name, need in needs.items()
            if nics[name].qos is True or (nics[name].qos is False and uses_dcb(need))
        }
        # Queues and pauses come before the traffic that is to use them.
        for adapter, wishes in self._by_store("classes", on_dcb).items():
            self._fit_classes(adapter, shares(wishes, adapter or "the host"))
        for name, need in on_dcb.items():
            self._require_room_for_classes(name, need)
        self._set_pfc(on_dcb)
        self._mark_traffic(wanted)
        # Last, so that a port goes from its peer's settings straight to finished ones.
        for name, need in on_dcb.items():
            told = self.host.store_of(None).willing or name in willing
            if need.willing is False and self.host.store_of(name).willing and told:
                self._stop_willing(name)

    def _by_store(
        self, part: Literal["pfc", "classes"], needs: Mapping[str, Wanted]
    ) -> dict[str | None, list[Wanted]]:
        wishes = defaultdict(list)
        for name, need in needs.items():
            wishes[self.host.holder_of(part, name)].append(need)
        return dict(sorted(wishes.items(), key=lambda pair: pair[0] or ""))

    def _in_store(self, adapter: str | None) -> str:
        return "" if adapter is None else f" {interface(adapter, self.host.nics[adapter].index)}"

    def _stop_willing(self, adapter: str) -> None:
        call = f"Set-NetQosDcbxSetting{self._in_store(adapter)} -Willing"
        self.edits.append(edit(f"{call} $false -Confirm:$false", f"{call} $true -Confirm:$false"))
        self.host = self.host.with_store(adapter, self.host.store_of(adapter).replace(willing=False))

    def _set_pfc(self, needs: Mapping[str, Wanted]) -> None:
        needs = {name: need for name, need in needs.items() if need.pfc_priorities is not None}
        for name, need in needs.items():
            if self.host.holder_of("pfc", name):
                self._pause_in(name, [need])
        # An adapter whose store has just been emptied falls back on the global one.
        if wishes := self._by_store("pfc", needs).get(None):
            self._pause_in(None, wishes)

    def _pause_in(self, adapter: str | None, wishes: list[Wanted]) -> None:
        agreed((bool(each.pfc_priorities) for each in wishes), "pfc_priorities", "the host")
        wanted = {priority for each in wishes for priority in each.pfc_priorities or ()}
        tolerated = {priority for each in wishes for priority in each.pfc_tolerated} if wanted else set()
        store = self.host.store_of(adapter)
        missing, extra = wanted - {*store.pfc}, {*store.pfc} - wanted - tolerated
        for priorities, do, undo in ((missing, "Enable", "Disable"), (extra, "Disable", "Enable")):
            if priorities:
                rest = f"-NetQosFlowControl -Priority {listed(sorted(priorities))}{self._in_store(adapter)}"
                self.edits.append(edit(do + rest, undo + rest))
        self.host = self.host.with_store(
            adapter, store.replace(pfc=tuple(sorted({*store.pfc, *missing} - extra)))
        )

    def _fit_classes(self, adapter: str | None, wanted: dict[int, int]) -> None:
        if not wanted:
            return
        if sum(wanted.values()) > MOST_PERCENT:
            raise Declined(f"The networks' shares total over {MOST_PERCENT}%. Lower one of them.")
        store = self.host.store_of(adapter)
        before = {each.name: each for each in store.classes}
        after = _fitted(before, wanted)
        where = self._in_store(adapter)

        def growth(name: str) -> tuple[bool, bool, str]:
            # Shrinking comes first, and a new class last, once its priority has been let go.
            return (
                name not in before,
                name in after and name in before and after[name].percent > before[name].percent,
                name,
            )

        for name in sorted({*before, *after}, key=growth):
            old, new = before.get(name), after.get(name)
            if old != new:
                self.edits.append(
                    edit(_class_call(name, old, new, where), _class_call(name, new, old, where))
                )
        self.host = self.host.with_store(adapter, store.replace(classes=tuple(after.values())))

    def _require_room_for_classes(self, name: str, need: Wanted) -> None:
        classes = len(self.host.store_of(self.host.holder_of("classes", name)).classes) + 1
        most = min(self.host.nics[name].most_classes, 8)
        if uses_dcb(need) and classes > most:
            raise Declined(
                f"{name} would need {classes} traffic classes and has {most}. Remove one that is unused."
            )

    def _mark_traffic(self, wanted: Mapping[str, Wanted]) -> None:
        nics = self.host.nics
        rdma = [each.rdma_priority for name, each in wanted.items() if nics[name].rdma != UNSUPPORTED]
        cluster = [each.cluster_priority for name, each in wanted.items() if nics[name].offloads]
        self._mark("smb_direct", agreed(rdma, "rdma_priority", "the host"))
        self._mark("cluster", agreed(cluster, "cluster_priority", "the host"))
        for name, each in wanted.items():
            vnic = nics[name].vnic
            if vnic and each.cluster_priority and not vnic.keeps_priority_tag:
                call = f"Set-VMNetworkAdapter -ManagementOS -Name {exactly(vnic.name)} -IeeePriorityTag"
                self.edits.append(edit(f"{call} On", f"{call} Off"))
                self.host = self.host.with_nic(nics[name].replace(vnic=vnic.replace(keeps_priority_tag=True)))

    def _mark(self, traffic: Traffic, priority: int | None) -> None:
        if priority is None:
            return
        policies = self.host.policies or ()
        after_reboot = foremost(lasting(policies), traffic)
        until_reboot = [each for each in foremost(policies, traffic) if each not in after_reboot]
        wrong = [each for each in (*until_reboot, *after_reboot) if each.priority != priority]
        for policy in wrong:
            if policy.origin == "domain":
                raise Declined(
                    f"The QoS policy {policy.name} comes from Group Policy. "
                    f"Set its priority to {priority} there."
                )
            store = " -PolicyStore ActiveStore" if policy.origin == "active" else ""
            call = f"Set-NetQosPolicy -Name {exactly(policy.name)}{store} -PriorityValue8021Action"
            self.edits.append(edit(f"{call} {priority}", f"{call} {policy.priority}"))
        policies = tuple(each.replace(priority=priority) if each in wrong else each for each in policies)
        if not after_reboot:
            title, condition = _NEW_POLICY[traffic]
            name = _unused(title, (each.name for each in policies))
            self.edits.append(
                edit(
                    f"New-NetQosPolicy -Name {literal(name)} {condition} -PriorityValue8021Action {priority}",
                    f"Remove-NetQosPolicy -Name {exactly(name)} -Confirm:$false",
                )
            )
            policies = (*policies, Policy(name=name, traffic=traffic, priority=priority))
        self.host = self.host.replace(policies=policies)


def _fitted(before: Mapping[str, TrafficClass], wanted: Mapping[int, int]) -> dict[str, TrafficClass]:
    """Each wanted priority in a class apart from the others and from priority 0.

    Other people's classes keep their shares if there is room. If not they drop to 1%, the largest first,
    so that they and their names survive.
    """
    after, unrelated, placed = {}, [], set()
    for name, each in before.items():
        if held := [priority for priority in each.priorities if priority in wanted]:
            kept = tuple(priority for priority in each.priorities if priority not in (0, *held[1:]))
            each = each.replace(priorities=kept, percent=wanted[held[0]], algorithm="ETS")
            placed.add(held[0])
        elif each.percent:
            unrelated.append(each)
        after[name] = each
    for priority in sorted(wanted.keys() - placed):
        name = _unused(f"Priority {priority}", after)
        after[name] = TrafficClass(name=name, priorities=(priority,), percent=wanted[priority])

    def too_much() -> bool:
        return sum(each.percent for each in after.values()) > MOST_PERCENT

    for each in sorted(unrelated, key=lambda each: -each.percent):
        if too_much():
            after[each.name] = each.replace(percent=1)
    if too_much():
        names = ", ".join(each.name for each in unrelated)
        raise Declined(
            f"The shares leave no bandwidth for the traffic classes {names}. Remove them or lower a share."
        )
    return after


def _class_call(name: str, old: TrafficClass | None, new: TrafficClass | None, where: str) -> str:
    if new is None:
        return f"Remove-NetQosTrafficClass -Name {exactly(name)}{where} -Confirm:$false"

    def arguments(each: TrafficClass) -> list[str]:
        return [
            f"-Priority {listed(each.priorities)}",
            f"-BandwidthPercentage {each.percent}",
            f"-Algorithm {each.algorithm}",
        ]

    if old is None:
        return f"New-NetQosTrafficClass -Name {literal(name)} {' '.join(arguments(new))}{where}"
    changed = [argument for argument in arguments(new) if argument not in arguments(old)]
    return f"Set-NetQosTrafficClass -Name {exactly(name)} {' '.join(changed)}{where}"


def _unused(title: str, taken: Iterable[str]) -> str:
    lowered = {name.lower() for name in taken}
    candidates = (title if number == 1 else f"{title} ({number})" for number in count(1))
    return next(name for name in candidates if name.lower() not in lowered)
