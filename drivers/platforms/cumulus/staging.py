"""Stages edits with `nv set` and `nv unset`, and applies each step under a timer."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from drivers.platforms.cumulus.profiles import ON
from drivers.platforms.cumulus.switch import CumulusSwitch
from drivers.shell_switch.draft import Outcome, Path, TreeDraft, command
from drivers.shell_switch.switch import Tree, at
from lossless.steps import Edit, Impact
from lossless.wording import ranges

DETACH = "nv config detach"
# Saying no to every warning keeps NVUE from overwriting files that somebody edited.
APPLY = "nv config apply --confirm 5m --assume-no"
CONFIRM = "nv config apply --confirm-yes"

Node = Tree | str | None


def _lines(path: Path, old: Node, new: Node) -> Iterator[str]:
    if new == old:
        return
    if new is None:
        yield command("nv", "unset", *path)
    elif isinstance(new, str):
        yield command("nv", "set", *path, new)
    elif not new and old is None:
        yield command("nv", "set", *path)
    else:
        before = old if isinstance(old, Mapping) else {}
        for key in sorted(before.keys() - new.keys()):
            yield from _lines((*path, key), before[key], None)
        members = [
            int(key) for key, value in new.items() if key.isdecimal() and value == {} and key not in before
        ]
        if members:
            yield command("nv", "set", *path, ranges(members))
        for key in sorted(new.keys() - map(str, members)):
            yield from _lines((*path, key), before.get(key), new[key])


class Staging(TreeDraft[CumulusSwitch]):
    closing = (APPLY, CONFIRM)
    abort = ("nv config apply --confirm-no", DETACH)
    save_command = "nv config save"

    @property
    def saves_each_step(self) -> bool:
        """Auto-save is on by default from 5.9."""
        setting = at(self.tree, "system", "config", "auto-save")
        chosen = setting.get("enable", setting.get("state"))
        return chosen in ON if chosen else (self.switch.release or (0,)) >= (5, 9)

    @contextmanager
    def step(self, title: str, ports: Iterable[str], *, local: bool = False) -> Iterator[None]:
        """A revision is applied whole or not at all, so each step is a single edit.

        It starts from a clean revision. A run that resumes at the apply skips that, and finds its lines staged.
        """
        count = len(self.steps)
        with super().step(title, ports, local=local):
            yield
        if len(self.steps) > count:
            edits = self.steps[-1].edits
            do = tuple(line for edit in edits for line in edit.do)
            undo = tuple(line for edit in reversed(edits) for line in edit.undo)
            # The save repeats what the switch should just have done, so as not to depend on it.
            closing = (*self.closing, self.save_command) if self.saves_each_step else self.closing
            whole = Edit(enter=(DETACH,), do=do, undo=undo)
            self.steps[-1] = self.steps[-1].replace(edits=(whole,), closing=closing)

    def stage(self, outcome: Outcome, impact: Impact = Impact.NONE, *, shared: str = "") -> None:
        old = {path: at(self.tree, *path[:-1]).get(path[-1]) for path in outcome}
        do = [line for path, new in outcome.items() for line in _lines(path, old[path], new)]
        undo = [line for path in reversed(old) for line in _lines(path, outcome[path], old[path])]
        if do:
            changed = {path: new for path, new in outcome.items() if new != old[path]}
            self.write(Edit(do=tuple(do), undo=tuple(undo)), changed, impact, shared=shared)
