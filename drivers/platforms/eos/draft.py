"""Drafts lines against the model, and bundles each step's into one session."""

import re
from collections.abc import Iterable, Mapping

from drivers.config_text import ConfigLine
from drivers.drafting import Draft, Refusal
from drivers.platforms.eos import cli, names, syntax
from drivers.platforms.eos.model import Config, Lines
from drivers.platforms.eos.parser import Parser
from drivers.platforms.eos.settings import Resolver
from lossless.state import Settings
from lossless.steps import Edit, Evidence, Impact, Step
from lossless.wanted import Wanted

_SENDABLE = re.compile(r"[\w .,:+/-]+", re.ASCII)


class EosDraft(Draft):
    """`wanted` is keyed by the interface that carries the VLANs, which for a member is its LAG."""

    def __init__(self, config: Config, wanted: Mapping[str, Wanted]) -> None:
        super().__init__(names.in_order(config.interfaces))
        self.config = config
        self.wanted = wanted
        self.members = config.members()

    def settings(self, ports: Iterable[str]) -> dict[str, Settings]:
        resolver = Resolver(self.config, self.members)
        return {name: resolver.settings(name) for name in ports}

    def apply(self, edit: Edit) -> None:
        path = (*edit.enter, *edit.do)
        Parser(self.config).run([ConfigLine(depth, line) for depth, line in enumerate(path)])

    def physical(self, interface: str) -> list[str]:
        return self.members.get(interface, [interface])

    def whole(self, interfaces: Iterable[str]) -> list[str]:
        """Each interface, and its members."""
        return [each for name in interfaces for each in (name, *self.members.get(name, ()))]

    def line(
        self,
        mode: tuple[str, ...],
        do: str,
        undo: str,
        impact: Impact = Impact.NONE,
        evidence: Evidence = Evidence.DOCUMENTATION,
    ) -> None:
        if unsafe := next((each for each in (*mode, do, undo) if not _SENDABLE.fullmatch(each)), None):
            raise Refusal(
                f"Dropless will not send the characters in {unsafe[:80]!r}. Change it on the switch."
            )
        self.edit(Edit(enter=mode, do=(do,), undo=(undo,)), impact, evidence)

    def sessions(self) -> list[Step]:
        """A commit applies all of a session or none, so each step is one edit, resent whole if cut off."""

        def lines(step: Step) -> tuple[str, ...]:
            return tuple(line.text for line in step.script())

        return [
            step.replace(
                opening=cli.OPENING,
                edits=(Edit(do=lines(step), undo=lines(step.inverse())),),
                closing=cli.CLOSING,
                abort=cli.ABORT,
            )
            for step in self.steps
        ]


class Block:
    """An interface or a profile to edit, and the lines that it inherits."""

    def __init__(self, draft: EosDraft, header: str, own: Lines, inherited: Lines) -> None:
        self.draft = draft
        self.own = own
        self.inherited = inherited
        self._header = header

    @classmethod
    def of_port(cls, draft: EosDraft, port: str) -> "Block":
        return cls(draft, f"interface {port}", draft.config.interfaces[port], draft.config.inherited(port))

    @property
    def lines(self) -> Lines:
        return self.inherited | self.own

    def put(
        self, key: str, line: str | None, impact: Impact = Impact.NONE, *, queue: int | None = None
    ) -> None:
        """Give a setting this line unless it has it, or with None take away the block's own."""
        place = key if queue is None else f"{queue} {key}"
        if line == (self.lines if line else self.own).get(place):
            return
        within = () if queue is None else (f"{self.draft.config.queue_keyword} {queue}",)
        reset = syntax.reset_line(syntax.QUEUE if within else syntax.INTERFACE, key)
        # No source shows what wins over an inherited line, or where a LAG's queues are set.
        assumed = place in self.inherited or "channel-group" in self.own
        evidence = Evidence.UNCONFIRMED if assumed else Evidence.DOCUMENTATION
        self.draft.line((self._header, *within), line or reset, self.own.get(place, reset), impact, evidence)
