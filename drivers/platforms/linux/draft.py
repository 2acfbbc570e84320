"""The plan so far, and the host as it would leave it."""

from collections.abc import Iterable

from drivers.drafting import Draft
from drivers.platforms.linux.model import Host
from drivers.platforms.linux.replay import replay
from drivers.platforms.linux.settings import port_settings
from lossless.state import Address, Settings
from lossless.steps import AddressEffect, Edit, Evidence, Impact


class HostDraft(Draft):
    def __init__(self, host: Host) -> None:
        super().__init__([name for name, link in host.links.items() if not link.parent])
        self.host = host

    def apply(self, edit: Edit) -> None:
        for line in edit.do:
            replay(self.host, line)

    def settings(self, ports: Iterable[str]) -> dict[str, Settings]:
        return {port: port_settings(self.host, port) for port in ports}

    def change(
        self, do: str, *undo: str, impact: Impact = Impact.NONE, evidence: Evidence = Evidence.DOCUMENTATION
    ) -> None:
        self.edit(Edit(do=(do,), undo=undo), impact, evidence)

    def moved(self, top: str, before: tuple[Address, ...]) -> tuple[AddressEffect, ...]:
        after = self.host.addresses(top)
        return () if after == before else (AddressEffect(port=top, before=before, after=after),)

    def amend(self, title: str, **changes: object) -> None:
        """Add to the step just made, if it was not left out."""
        if self.steps and self.steps[-1].title == title:
            self.steps[-1] = self.steps[-1].replace(**changes)
