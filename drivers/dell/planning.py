"""Plans a switch: VLANs, then maps and policies, then each port, then the save.

Dell does not support editing a map or policy that is attached. So a port that needs a different one gets
a copy of its own with only the wanted entries changed, and other ports keep what they have.
"""

import hashlib
import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar

from drivers.config_text import ConfigLine
from drivers.dell import cli
from drivers.dell.model import OWN, Body, Config, is_readable
from drivers.dell.parser import Parser
from drivers.dell.settings import Resolver
from drivers.drafting import Draft, Refusal, by_interface, has_unsaved, model_in
from lossless.compare import compare
from lossless.state import Settings, State
from lossless.steps import DevicePlan, Edit, Evidence, Impact, Limit, Step
from lossless.values import known
from lossless.wanted import Wanted
from lossless.wording import ranges

OUR_PREFIX = "DROPLESS_"
# A port's lines as they should be, by setting. None is no line.
Attachments = dict[str, str | None]

_SENDABLE = re.compile(r"[A-Za-z0-9 _.,:/+-]{1,200}")


class Planner(Draft):
    opening = ("configure terminal",)
    closing = ("end",)
    abort = ("end",)

    parser: ClassVar[type[Parser]]
    resolver: ClassVar[type[Resolver]]
    highest_vlan: ClassVar[int]

    def __init__(self, state: State, wanted: Mapping[str, Wanted]) -> None:
        super().__init__([port.name for port in state.ports if port.kind != "management"])
        self.config = model_in(state, Config)
        self.members = self.config.members()
        for port in wanted:
            if port not in self.ports:
                raise Refusal(f"{port} is not a data port of this switch. Take it out of the network.")
            if self.now(port) == Settings():
                raise Refusal(f"The configuration of {port} could not be read. Check it on the switch.")
        by_lag = by_interface(wanted, self.config.lag_of.get)
        # Keyed by the interface that holds the VLANs, which for a member is its LAG.
        self.wanted = {name: by_lag[name] for name in self.ports if name in by_lag}

    @classmethod
    def plan(cls, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        if not wanted:
            return DevicePlan()
        try:
            planner = cls(state, wanted)
            planner._draft_steps()
        except Refusal as refusal:
            return DevicePlan(refusals=(str(refusal),))
        steps = planner.steps
        if steps or has_unsaved(state, wanted):
            save = Edit(do=(cli.SAVE,), undo=(cli.SAVE,))
            ports = tuple(name for name in planner.ports if name in wanted)
            steps.append(Step(title="Save the configuration", kind="save", edits=(save,), ports=ports))
        limits = (
            Limit(port=port, setting=each.setting, reason=planner.why_not(each.setting, port, wanted[port]))
            for port, settings in planner.settings(wanted).items()
            for each in compare(wanted[port], settings, "switch")
        )
        return DevicePlan(steps=tuple(steps), limits=tuple(limits))

    @abstractmethod
    def design(self, port: str, wanted: Wanted) -> Attachments:
        """Define the objects that a physical port needs, and say which of its lines must change."""

    @abstractmethod
    def prepare_switch(self) -> None:
        """Add the steps that set something for the whole switch."""

    @abstractmethod
    def plan_mtu(self, port: str, needed: int) -> None: ...

    @abstractmethod
    def plan_qos(self, port: str, wanted: Wanted, attachments: Attachments) -> None: ...

    @abstractmethod
    def plan_vlans(self, port: str, tagged: set[int], untagged: int) -> None:
        """Add the tagged VLANs, and make `untagged` the untagged one."""

    @abstractmethod
    def why_not(self, setting: str, port: str, wanted: Wanted) -> str: ...

    def apply(self, edit: Edit) -> None:
        path = (*edit.enter, *edit.do)
        self.parser(self.config).run(ConfigLine(depth, line) for depth, line in enumerate(path))

    def settings(self, ports: Iterable[str]) -> dict[str, Settings]:
        resolver = self.resolver(self.config)
        return {name: resolver.settings(name) for name in ports}

    def now(self, port: str) -> Settings:
        return self.settings([port])[port]

    def physical(self, port: str) -> list[str]:
        return self.members.get(port, []) if self.parser.kind_of(port) == "lag" else [port]

    def with_members(self, ports: Iterable[str]) -> list[str]:
        return [name for port in ports for name in (port, *self.members.get(port, ()))]

    def change(
        self,
        interface: str | None,
        do: str,
        undo: str,
        impact: Impact = Impact.NONE,
        evidence: Evidence = Evidence.DOCUMENTATION,
    ) -> None:
        mode = (f"interface {interface}",) if interface else ()
        self._edit_in(mode, (do,), (undo,), impact, evidence)

    def set_mtu(self, interface: str, size: int) -> None:
        undo = self.config.interfaces[interface].get("mtu", "no mtu")
        self.change(interface, f"mtu {size}", undo, Impact.LINK_FLAP)

    def replace_line(
        self,
        port: str,
        key: str,
        line: str | None,
        impact: Impact,
        *,
        evidence: Evidence = Evidence.DOCUMENTATION,
        removed_by_name: bool = True,
    ) -> None:
        """A port refuses a second map or policy of a kind, so the first comes off before."""
        current = self.config.interfaces[port].get(key)
        if current and current != line:
            self.change(port, f"no {current if removed_by_name else key}", current, impact, evidence)
        if line and current != line:
            self.change(port, line, f"no {line if removed_by_name else key}", impact, evidence)

    def body_of(self, header: str) -> Body:
        """A copy of an object, to alter. Empty if there is no such object."""
        body = self.config.objects.get(header, {OWN: {}})
        if not is_readable(body):
            raise Refusal(f"`{header}` could not be read, so it cannot be copied. Check it on the switch.")
        return {entry: dict(lines) for entry, lines in body.items()}

    def define(
        self,
        kind: str,
        body: Body,
        *,
        meaning: Callable[[Body], object] = lambda body: body,
        prefer: str | None = None,
        evidence: Evidence = Evidence.DOCUMENTATION,
    ) -> str:
        """The name of an object that means the same as `body`: the preferred one, any other, or a new one.

        A new one is named for its content, so that an interrupted plan finishes the same object.
        """
        objects, target = self.config.objects, meaning(body)
        names = sorted(header.rpartition(" ")[2] for header in objects if header.rpartition(" ")[0] == kind)
        content = sorted((entry, sorted(lines.values())) for entry, lines in body.items())
        ours = OUR_PREFIX + hashlib.sha256(json.dumps(content).encode()).hexdigest()[:8].upper()
        for name in (prefer, *(name for name in names if not name.startswith(OUR_PREFIX)), ours):
            found = objects.get(f"{kind} {name}")
            if name and found and is_readable(found) and meaning(found) == target:
                return name
        self._build(f"{kind} {ours}", content, evidence)
        return ours

    def _build(self, header: str, content: list[tuple[str, list[str]]], evidence: Evidence) -> None:
        """Lines have no undo of their own: nothing uses the object yet, and it is deleted whole."""
        if header not in self.config.objects:
            self._edit_in((), (header, "exit"), (f"no {header}",), Impact.NONE, evidence)
        present, needed = self.config.objects[header], dict(content)
        if any(set(lines.values()) - set(needed.get(entry, ())) for entry, lines in present.items()):
            raise Refusal(f"`{header}` was edited on the switch. Rename or delete it there.")
        for entry, lines in content:
            if entry not in present:
                self._edit_in((header,), (entry, "exit"), (), Impact.NONE, evidence)
            for line in lines:
                if line not in present[entry].values():
                    self._edit_in((header, entry) if entry else (header,), (line,), (), Impact.NONE, evidence)

    def _edit_in(
        self,
        mode: tuple[str, ...],
        do: tuple[str, ...],
        undo: tuple[str, ...],
        impact: Impact,
        evidence: Evidence,
    ) -> None:
        for line in (*mode, *do, *undo):
            if not _SENDABLE.fullmatch(line):
                raise Refusal(
                    f"{line[:80]!r} holds characters that Dropless will not send. Change it on the switch."
                )
        self.edit(Edit(enter=mode, do=do, undo=undo, leave=("exit",) * len(mode)), impact, evidence)

    def _draft_steps(self) -> None:
        self._create_vlans()
        with self.step("Define QoS maps and policies", self.with_members(self.wanted)):
            designs = {
                member: self.design(member, wanted)
                for port, wanted in self.wanted.items()
                for member in self.physical(port)
            }
        self.prepare_switch()
        for port, wanted in self.wanted.items():
            with self.step(f"Configure {port}", self.with_members([port]), local=True):
                if wanted.mtu and (known(self.now(port).mtu) or 0) < wanted.mtu:
                    self.plan_mtu(port, wanted.mtu)
                for member in self.physical(port):
                    self.plan_qos(member, wanted, designs[member])
                # Traffic is let in last, once the port is ready for it.
                self._let_vlans_in(port, wanted)

    def _create_vlans(self) -> None:
        needed = {
            port: {*(each.tagged_vlans or ()), each.untagged_vlan or 1} for port, each in self.wanted.items()
        }
        missing = set().union(*needed.values()) - self.config.vlans
        if max(missing, default=0) > self.highest_vlan:
            raise Refusal(f"The switch reserves VLAN {max(missing)}. Give the network a lower one.")
        users = [port for port, vlans in needed.items() if vlans & missing]
        with self.step(f"Create VLAN {ranges(missing)}", self.with_members(users)):
            for vlan in sorted(missing):
                header = f"interface vlan {vlan}"
                self.edit(Edit(do=(header, "exit"), undo=(f"no {header}",)))

    def _let_vlans_in(self, port: str, wanted: Wanted) -> None:
        now, resolver = self.now(port), self.resolver(self.config)
        wrong = {each.setting for each in compare(wanted, now, "switch")}
        if not wrong & {"tagged_vlans", "untagged_vlan"} or resolver.is_peer_link(port):
            return
        if resolver.is_routed(port):
            raise Refusal(f"{port} is routed, and Dropless will not make it a switched port.")
        tagged, before = set(wanted.tagged_vlans or ()), resolver.untagged_vlan(port)
        untagged = wanted.untagged_vlan or (1 if before in tagged else before)
        if untagged in tagged:
            raise Refusal(f"{port} cannot carry VLAN {untagged} tagged. Give the network another VLAN.")
        at_stake = {before} | ({untagged} & self.config.tagged.get(port, set()))
        if untagged != before and (managing := at_stake & self.config.management_vlans):
            raise Refusal(
                f"This would change how {port} carries the management VLAN {min(managing)}. "
                "Give storage a tagged VLAN of its own."
            )
        self.plan_vlans(port, tagged, untagged)


def own_lines(*lines: str) -> Body:
    """The body of an object whose lines are each their own key."""
    return {OWN: {line: line for line in lines}}


def all_lines(body: Body) -> list[str]:
    return sorted(body[OWN].values())
