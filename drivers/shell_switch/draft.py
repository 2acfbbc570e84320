"""Plans a switch: what ports share first, then the ports, then the save."""

import re
import shlex
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import ClassVar, Generic, NamedTuple, TypeVar

from drivers.drafting import Draft, Refusal, by_interface, has_unsaved, model_in
from drivers.shell_switch.switch import Native, Switch, Tree
from lossless.compare import compare, differing
from lossless.state import Settings, State
from lossless.steps import DevicePlan, Edit, Impact, Limit, Step
from lossless.values import known
from lossless.wanted import Wanted

S = TypeVar("S", bound=Switch)
Path = tuple[str, ...]
# What the tree holds at each path afterwards. None is nothing.
Outcome = Mapping[Path, Tree | str | None]

LARGEST_MTU = 9216
_SENDABLE = re.compile(r"[\w|.,\[\]-]{0,20000}", re.ASCII)


def command(*words: object) -> str:
    """A shell line. Names come from the device, so one with unusual characters is refused."""
    for word in map(str, words):
        if not _SENDABLE.fullmatch(word):
            raise Refusal(f"The name {word[:60]!r} is not safe to send. Rename it on the switch.")
    return shlex.join(map(str, words))


class _Write(NamedTuple):
    edit: Edit
    outcome: Outcome
    impact: Impact


class TreeDraft(Draft, Generic[S]):
    save_command: ClassVar[str]

    def __init__(self, switch: S, wanted: Mapping[str, Wanted], management_vlans: Iterable[int]) -> None:
        super().__init__(switch.ports)
        self.switch = switch
        self.tree = switch.tree
        # By LAG or lone port.
        self.wanted = wanted
        self._management_vlans = set(management_vlans)
        self._outcome: Outcome = {}
        # Writes to what other ports use or may use, by the title of their step.
        self.shared: dict[str, list[_Write]] = {}

    @abstractmethod
    def set_mtu(self, holder: str, size: int) -> None: ...

    @abstractmethod
    def set_vlans(self, holder: str, tagged: set[int], untagged: int) -> None:
        """`tagged` are to be carried beside those that are now. `untagged` is 0 for none."""

    @abstractmethod
    def plan_qos(self, port: str, wanted: Wanted) -> None: ...

    @property
    def saves_each_step(self) -> bool:
        return False

    def batches(self) -> Iterable[Sequence[str]]:
        """The LAGs and lone ports that each step configures."""
        return ([name] for name in self.ports if name in self.wanted)

    def settings(self, ports: Iterable[str]) -> dict[str, Settings]:
        return {name: self.switch.settings(name) for name in ports}

    def wrong(self, port: str, wanted: Wanted) -> set[str]:
        return differing(wanted, self.switch.settings(port), "switch")

    def apply(self, edit: Edit) -> None:
        for (*parents, last), value in self._outcome.items():
            node = self.tree
            for key in parents:
                node = node.setdefault(key, {})
            if value is None:
                node.pop(last, None)
            else:
                node[last] = deepcopy(value)

    def write(self, edit: Edit, outcome: Outcome, impact: Impact = Impact.NONE, *, shared: str = "") -> None:
        """With `shared`, the edit goes in an earlier step of that title."""
        self._outcome = outcome
        self.edit(edit, impact)
        if shared:
            self.shared.setdefault(shared, []).append(_Write(edit, outcome, impact))

    def with_members(self, holders: Iterable[str]) -> list[str]:
        return [name for holder in holders for name in (holder, *self.switch.members.get(holder, ()))]

    def plan_ports(self) -> None:
        for batch in self.batches():
            more = f" and {len(batch) - 3} more" if batch[3:] else ""
            with self.step(f"Configure {', '.join(batch[:3])}{more}", self.with_members(batch), local=True):
                for holder in batch:
                    self._plan_holder(holder, self.wanted[holder])

    def _plan_holder(self, holder: str, wanted: Wanted) -> None:
        """Traffic is let in last, once the port is ready for it."""
        wrong = self.wrong(holder, wanted)
        if wanted.mtu and "mtu" in wrong:
            if wanted.mtu > LARGEST_MTU:
                self.limit(holder, "mtu", f"The switch's largest MTU is {LARGEST_MTU}.")
            else:
                self.set_mtu(holder, wanted.mtu)
        for port in self.switch.physical(holder):
            self.plan_qos(port, wanted)
        if not wrong & {"tagged_vlans", "untagged_vlan"}:
            return
        if self.switch.describe(holder)["routed"]:
            raise Refusal(f"{holder} is routed, and making it a switched port would erase its addresses.")
        now, tagged = self.switch.settings(holder), set(wanted.tagged_vlans or ())
        before = known(now.untagged_vlan) or 0
        untagged = wanted.untagged_vlan or (0 if before in tagged else before)
        if untagged in tagged:
            raise Refusal(f"{holder} cannot carry VLAN {untagged} both tagged and untagged.")
        at_stake = {before} | {untagged}.intersection(known(now.tagged_vlans) or ())
        if untagged != before and (managing := at_stake & self._management_vlans):
            raise Refusal(
                f"This would change how {holder} carries the management VLAN {min(managing)}. "
                "Give storage a tagged VLAN of its own."
            )
        self.set_vlans(holder, tagged, untagged)


def plan(state: State, wanted: Mapping[str, Wanted], switch: type[S], kind: type[TreeDraft[S]]) -> DevicePlan:
    if not wanted:
        return DevicePlan()
    try:
        native = model_in(state, Native)
        if native.refusals:
            return DevicePlan(refusals=tuple(native.refusals))
        views = [switch.of(deepcopy(native.tree)) for _ in range(2)]
        holders = by_interface(wanted, views[0].lag_of.get)
        trial, draft = (kind(view, holders, native.management_vlans) for view in views)
        _check_readable(trial)
        # A trial finds the shared objects to write, so that no port's step depends on another port's.
        trial.plan_ports()
        for title, writes in trial.shared.items():
            with draft.step(title, draft.with_members(holders)):
                for write in writes:
                    draft.write(*write)
        draft.plan_ports()
        limits = tuple(_limits(draft, state, wanted))
    except Refusal as refusal:
        return DevicePlan(refusals=(str(refusal),))
    except ValueError as error:
        # From a part of the configuration that only planning looks at.
        return DevicePlan(refusals=(f"The configuration cannot be read: {error}. Correct it on the switch.",))
    steps, save = draft.steps, (kind.save_command,)
    left_unsaved = not draft.saves_each_step if steps else has_unsaved(state, wanted)
    if left_unsaved:
        ports = tuple(draft.with_members(holders))
        steps.append(
            Step(title="Save the configuration", kind="save", edits=(Edit(do=save, undo=save),), ports=ports)
        )
    return DevicePlan(steps=tuple(steps), limits=limits)


def _check_readable(draft: TreeDraft[S]) -> None:
    present = set(draft.ports)
    for holder in draft.wanted:
        if holder not in present or not draft.switch.physical(holder):
            raise Refusal(
                f"{holder} is not a configured data port. Set it up, or take it out of the network."
            )
        draft.switch.settings(holder)
    if flaws := draft.switch.flaws:
        raise Refusal(f"The configuration has {next(iter(flaws.values()))}. Correct it on the switch.")


def _limits(draft: TreeDraft[S], state: State, wanted: Mapping[str, Wanted]) -> Iterable[Limit]:
    """Whatever the drafted configuration still lacks, so that nothing is trimmed in silence."""
    clash = "Ports that share a map or profile need different values in it{}. Give their networks profiles that agree."
    if draft.shared:
        raise Refusal(clash.format(""))
    lag_of, ports = draft.switch.lag_of, state.port_by_name
    reasons = {(lag_of.get(each.port, each.port), each.setting): each.reason for each in draft.limits}
    for name, settings in draft.settings(wanted).items():
        for each in compare(wanted[name], settings, "switch"):
            if reason := reasons.get((lag_of.get(name, name), each.setting)):
                yield Limit(port=name, setting=each.setting, reason=reason)
            else:
                raise Refusal(clash.format(f", for {each.setting} on {name}"))
        in_force, configured = (
            differing(wanted[name], each, "switch")
            for each in (ports[name].in_force, ports[name].as_configured)
        )
        for setting in sorted(in_force - configured):
            reason = "It is configured, but the switch runs another value. Find what changed it there."
            yield Limit(port=name, setting=setting, reason=reason)
