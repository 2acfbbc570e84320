"""The edits that both halves of a port's QoS plan make."""

from collections.abc import Mapping

from drivers.drafting import Refusal
from drivers.platforms.sonic import writes
from drivers.platforms.sonic.switch import SonicSwitch
from drivers.platforms.sonic.tables import MAPS, by_index
from drivers.shell_switch.draft import Path, TreeDraft
from drivers.shell_switch.switch import at
from lossless.steps import Impact
from lossless.wanted import Wanted

OWN = "DROPLESS_"


class PortPlanner:
    def __init__(self, draft: TreeDraft[SonicSwitch], port: str, wanted: Wanted) -> None:
        self.draft = draft
        self.switch = draft.switch
        self.tree = draft.tree
        self.port = port
        self.wanted = wanted
        self.bindings = ("PORT_QOS_MAP", port)

    def put(
        self, path: Path, fields: Mapping[str, str | None], impact: Impact = Impact.NONE, *, shared: str = ""
    ) -> None:
        _, row = writes.updated(self.tree, path, fields)
        if row != at(self.tree, *path):
            self.draft.write(*writes.replacing(self.tree, (path, row)), impact, shared=shared)

    def put_on_queue(
        self, table: str, queue: int, field: str, value: str | None, impact: Impact = Impact.NONE
    ) -> None:
        if by_index(self.tree, table, self.port).get(queue, {}).get(field) != value:
            self.draft.write(
                *writes.updating_queue(self.tree, table, self.port, queue, {field: value}), impact
            )

    def define(self, table: str, suffix: str, row: Mapping[str, str]) -> str:
        """The name of one of Dropless's own objects, which is made if it is missing."""
        name = OWN + suffix
        if at(self.tree, table, name) not in ({}, row):
            raise Refusal(f"{table}|{name} is not as Dropless made it. Rename it on the switch.")
        self.put((table, name), row, shared="Define QoS maps and profiles")
        return name

    def remap(self, field: str, entries: Mapping[int, int]) -> None:
        """Binds a copy of a queue or group map: the other ports that use it have no buffers for the change."""
        now = self.switch.numbers(self.port, field)
        if any(now.get(key, 0) != value for key, value in entries.items()):
            table = dict(sorted((dict.fromkeys(range(8), 0) | now | dict(entries)).items()))
            suffix = "".join(f"{value:x}" for value in table.values())
            name = self.define(MAPS[field], suffix, {str(key): str(value) for key, value in table.items()})
            self.put(self.bindings, {field: name}, Impact.BRIEF_LOSS)
