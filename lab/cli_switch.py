"""A switch whose commands have an impact on traffic, and that a test can set up at its console."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from lab.cli import CliSession
from lab.device import LabDevice
from lab.record import Kind
from lab.session import Account

T = TypeVar("T")


class CliSwitch(LabDevice):
    @abstractmethod
    def open_session(self, account: Account) -> CliSession[Any]: ...

    @abstractmethod
    def impact(self) -> AbstractContextManager[None]:
        """Disturb traffic for whatever the block changes."""

    @abstractmethod
    def save(self) -> None: ...

    def perform(
        self, line: str, kind: Kind, action: Callable[[], T], *, context: str = "", navigates: bool = False
    ) -> T | None:
        def with_impact() -> T:
            with self.impact():
                return action()

        run = with_impact if kind == "write" and not navigates else action
        return super().perform(line, kind, run, context=context, navigates=navigates)

    def configure(self, *lines: str, save: bool = True) -> None:
        """Type configuration lines at the console: unrecorded, and with no impact on traffic."""
        with self.arranging():
            self._type(lines, save=save)

    def _type(self, lines: Iterable[str], *, save: bool = True) -> None:
        console = self.open_session(Account(self.username))
        console.arrange("configure terminal")
        for line in lines:
            console.arrange(line)
        if save:
            self.save()
