"""The edits that every part of the planner makes: a line, a class-map, a policy, a class in it."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from drivers.config_text import ConfigLine
from drivers.drafting import Draft, Refusal
from drivers.platforms.nxos.model import DEFAULT_CLASS, Config, Lines, PolicyType
from drivers.platforms.nxos.names import is_data_port, sendable_line, sendable_name
from drivers.platforms.nxos.parser import Parser
from drivers.platforms.nxos.qos import group_of
from drivers.platforms.nxos.settings import Resolver
from lossless.state import Settings
from lossless.steps import Edit, Evidence, Impact
from lossless.wanted import Wanted

T = TypeVar("T")
Mode = tuple[str, ...]


class NxosDraft(Draft):
    """`wanted` is keyed by the interface to configure, which for a member is its port-channel."""

    opening = ("configure terminal",)
    closing = ("end",)
    abort = ("end",)

    def __init__(self, config: Config, ports: Iterable[str], wanted: Mapping[str, Wanted]) -> None:
        super().__init__([name for name in ports if is_data_port(name) and name in config.interfaces])
        self.config = config
        self.wanted = wanted
        self._members = config.members()

    def settings(self, ports: Iterable[str]) -> dict[str, Settings]:
        resolver = Resolver(self.config)
        return {name: resolver.settings(name) for name in ports}

    def apply(self, edit: Edit) -> None:
        modes = [edit.enter]
        if edit.enter and edit.enter[0].startswith("interface "):
            modes += [(f"interface {member}",) for member in self._members.get(edit.enter[0].split()[1], ())]
        for mode in modes:
            path = (*mode, *edit.do)
            Parser(self.config).run([ConfigLine(depth, line) for depth, line in enumerate(path)], margin=0)

    def with_members(self, ports: Iterable[str]) -> list[str]:
        return [name for port in ports for name in (port, *self._members.get(port, ()))]

    def change(self, mode: Mode, do: str, undo: str, impact: Impact = Impact.NONE) -> None:
        edit = Edit(
            enter=mode, do=(sendable_line(do),), undo=(sendable_line(undo),), leave=("exit",) * len(mode)
        )
        # Cisco documents this form for the Nexus 5000. For the 3100 it is assumed.
        assumed = "pause no-drop pfc-cos" in do
        self.edit(edit, impact, Evidence.UNCONFIRMED if assumed else Evidence.DOCUMENTATION)

    def put(self, mode: Mode, lines: Lines, key: str, line: str | None, impact: Impact) -> None:
        """Make `line` the one for a setting, or with None remove it. `lines` are those now in the mode."""
        current = lines.get(key)
        if line != current:
            self.change(mode, line or f"no {current}", current or f"no {line}", impact)

    def create(self, mode: Mode, line: str, undo: str, impact: Impact = Impact.NONE) -> None:
        """For a line that makes something by entering its mode."""
        self.edit(Edit(enter=mode, do=(line, "exit"), undo=(undo,), leave=("exit",) * len(mode)), impact)

    def attach_to_system(self, slot: str, name: str) -> None:
        """Built-in policies cannot be attached by name. They come back when ours is taken off."""
        line = f"service-policy type {slot} {name}"
        self.change(("system qos",), line, f"no {line}", Impact.SWITCH_WIDE)

    def policy(self, kind: PolicyType, name: str) -> Mode:
        """The mode of a policy, which is made if it is missing."""
        header = f"policy-map type {kind} {sendable_name(name)}"
        if f"{kind} {name}" not in self.config.policies:
            self.create((), header, f"no {header}")
        return (header,)

    def class_map(self, kind: PolicyType, name: str, match: str) -> str:
        header = f"class-map type qos match-any {name}" if kind == "qos" else f"class-map type {kind} {name}"
        if f"{kind} {name}" not in self.config.class_maps:
            self.create((), header, f"no class-map type {kind} {name}")
        matches = self.config.class_maps[f"{kind} {name}"]
        if not matches:
            self.change((header,), match, f"no {match}")
        elif matches != [match]:
            raise Refusal(f"The class-map {name} holds more than `{match}`. Rename it on the switch.")
        return name

    def entry(
        self, kind: PolicyType, policy: str, name: str, impact: Impact, *, before: str | None = None
    ) -> tuple[Mode, Lines]:
        """The mode and lines of a class in a policy. It is added if it is missing."""
        mode = self.policy(kind, policy)
        line = f"class {'' if kind == 'qos' else f'type {kind} '}{sendable_name(name)}"
        entries = self.config.policies[f"{kind} {policy}"]
        # Every policy has the default class, printed or not.
        if name != DEFAULT_CLASS and all(entry.name != name for entry in entries):
            placed = f"{line} insert-before {sendable_name(before)}" if before else line
            self.create(mode, placed, f"no {line}", impact)
        return (*mode, line), next((entry.lines for entry in entries if entry.name == name), {})

    def group_entry(self, kind: PolicyType, policy: str, group: int, impact: Impact) -> tuple[Mode, Lines]:
        """The same for the class that stands for a qos-group."""
        return self.entry(kind, policy, self._class_for(kind, policy, group), impact)

    def _class_for(self, kind: PolicyType, policy: str, group: int) -> str:
        config = self.config
        present = [entry.name for entry in config.policies.get(f"{kind} {policy}", ())]
        if config.family == "self_named":
            defined = [
                key.partition(" ")[2] for key in sorted(config.class_maps) if key.startswith(f"{kind} ")
            ]
            present += [DEFAULT_CLASS, *defined]
        if found := next((name for name in present if group_of(config, kind, name) == group), None):
            return found
        if config.family == "self_named":
            return self.class_map(kind, f"DROPLESS_GROUP_{group}", f"match qos-group {group}")
        if config.family is None:
            raise Refusal("Nothing shows which queue classes this switch has. Read it again.")
        width, number = "8q-" if config.family == "8q" else "", group or "-default"
        return f"c-out-{width}q{number}" if kind == "queuing" else f"c-{width}nq{number}"


def readable(found: T | None, kind: PolicyType, name: str | None) -> T:
    if found is None:
        subject = f"The {kind} policy {name}" if name else f"The switch's default {kind} policy"
        raise Refusal(f"{subject} could not be read, so it cannot be changed safely. Check it on the switch.")
    return found
