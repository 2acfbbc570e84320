"""Stages edits with `nv set` and `nv unset`, and applies each step under a timer."""

from collections.abc import Iterator, Mapping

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
    opening = (DETACH,)
    closing = (APPLY, CONFIRM)
    abort = ("nv config apply --confirm-no", DETACH)
    save_command = "nv config save"

    def stage(self, outcome: Outcome, impact: Impact = Impact.NONE, *, shared: str = "") -> None:
        """One edit, since NVUE checks a revision as a whole and half of it may be invalid."""
        old = {path: at(self.tree, *path[:-1]).get(path[-1]) for path in outcome}
        do = [line for path, new in outcome.items() for line in _lines(path, old[path], new)]
        undo = [line for path in reversed(old) for line in _lines(path, outcome[path], old[path])]
        if do:
            changed = {path: new for path, new in outcome.items() if new != old[path]}
            self.write(Edit(do=tuple(do), undo=tuple(undo)), changed, impact, shared=shared)
