"""A plan in the making: flat lines, each applied to the model as it is drafted."""

from collections.abc import Iterable, Mapping

from drivers.drafting import Draft
from drivers.mellanox.model import Config, Lines, interface, port_order
from drivers.mellanox.parser import Parser
from drivers.mellanox.settings import Resolver
from lossless.state import Settings
from lossless.steps import Edit, Evidence, Impact
from lossless.wanted import Wanted


class MellanoxDraft(Draft):
    """`wanted` is keyed by the interface to configure, which for a member is its LAG."""

    opening = ("configure terminal",)
    closing = ("exit",)
    abort = ("exit",)

    def __init__(self, config: Config, wanted: Mapping[str, Wanted]) -> None:
        super().__init__(sorted(config.interfaces, key=port_order))
        self.config = config
        self.wanted = {port: wanted[port] for port in self.ports if port in wanted}
        self.members = config.members()
        self._parser = Parser(config)

    def apply(self, edit: Edit) -> None:
        for line in edit.do:
            self._parser.run(line)

    def settings(self, ports: Iterable[str]) -> dict[str, Settings]:
        resolver = Resolver(self.config)
        return {name: resolver.settings(name) for name in ports}

    def lines(self, port: str) -> Lines:
        """With every default filled in."""
        return self.config.defaults | self.config.lines_of(port, self.members)

    def with_members(self, ports: Iterable[str]) -> list[str]:
        return [name for port in ports for name in (port, *self.members.get(port, ()))]

    def change(self, do: str, undo: str, impact: Impact = Impact.NONE, *, confirmed: bool = True) -> None:
        evidence = Evidence.DOCUMENTATION if confirmed else Evidence.UNCONFIRMED
        self.edit(Edit(do=(do,), undo=(undo,)), impact, evidence)

    def change_port(
        self, port: str, do: str, undo: str, impact: Impact = Impact.NONE, *, confirmed: bool = True
    ) -> None:
        self.change(f"{interface(port)} {do}", f"{interface(port)} {undo}", impact, confirmed=confirmed)

    def put(
        self, port: str, key: str, value: object, syntax: str, impact: Impact, *, confirmed: bool = True
    ) -> None:
        """Give a setting a value. The undo names the old one, since what `no` restores depends on `roce`."""
        old = self.lines(port)[key]
        if old != str(value):
            self.change_port(port, syntax.format(value), syntax.format(old), impact, confirmed=confirmed)
