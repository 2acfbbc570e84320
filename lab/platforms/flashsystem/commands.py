"""The table of commands, their options, and the two shapes of a listing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, ip_address
from typing import NamedTuple

from lab.device import LabDevice
from lab.platforms.flashsystem.errors import refusal
from lab.platforms.flashsystem.system import Canister, System

Row = Mapping[str, object]

_FLAGS = {"nohdr", "force", "defaultmtu", "noip", "novlan", "nosite", "warmstart"}


class Enclosure(LabDevice):
    """What commands need of a control enclosure. `system` is None while it is a candidate."""

    release: tuple[int, ...]
    model: str
    canisters: list[Canister]
    system: System | None


@dataclass(frozen=True)
class Call:
    device: Enclosure
    options: Mapping[str, str]
    # The object, which always comes last.
    subject: str | None

    @property
    def system(self) -> System:
        if self.device.system is None:
            raise refusal(5786)
        return self.device.system

    @property
    def target(self) -> str:
        if self.subject is None:
            raise refusal(5701)
        return self.subject

    def __getitem__(self, option: str) -> str:
        if option not in self.options:
            raise refusal(5707)
        return self.options[option]

    def number(self, option: str, low: int, high: int, default: int | None = None) -> int:
        if option not in self.options and default is not None:
            return default
        if not (self[option].isdigit() and low <= int(self[option]) <= high):
            raise refusal(5711, self[option])
        return int(self[option])

    def address(self, option: str) -> str:
        try:
            return str(ip_address(self[option]))
        except ValueError:
            raise refusal(5711, self[option]) from None

    def prefix_from_mask(self) -> int:
        try:
            return IPv4Network(f"0.0.0.0/{self.address('mask')}").prefixlen
        except ValueError:
            raise refusal(5711, self["mask"]) from None

    def table(self, rows: Sequence[Row]) -> str:
        """With no rows there is no heading either."""
        lines = [[str(cell) for cell in row.values()] for row in rows]
        if rows and "nohdr" not in self.options:
            lines.insert(0, list(rows[0]))
        if "delim" in self.options:
            return "".join(self["delim"].join(line) + "\n" for line in lines)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "".join(" ".join(map(str.ljust, line, widths)) + "\n" for line in lines)

    def detail(self, pairs: Iterable[tuple[str, object]]) -> str:
        return "".join(f"{key}{self.options.get('delim', ' ')}{value}\n" for key, value in pairs)


Handler = Callable[[Call], str | None]


class Command(NamedTuple):
    prefix: str
    handler: Handler
    options: frozenset[str]
    since: tuple[int, ...]

    def run(self, device: Enclosure, words: Sequence[str]) -> str:
        if device.release < self.since:
            raise refusal(7205)
        options, subject, rest = {}, None, iter(words)
        for word in rest:
            if subject is not None or (word.startswith("-") and word[1:] not in self.options):
                raise refusal(5709, word)
            if word.startswith("-"):
                options[word[1:]] = "" if word[1:] in _FLAGS else next(rest, "")
            else:
                subject = word
        return self.handler(Call(device, options, subject)) or ""


COMMANDS: dict[str, Command] = {}


def command(prefix: str, options: str = "", since: tuple[int, ...] = ()) -> Callable[[Handler], Handler]:
    """Registers a function as the command of the same name."""

    def register(handler: Handler) -> Handler:
        names = options.split() + ["delim", "nohdr"] * (prefix == "svcinfo")
        COMMANDS[handler.__name__] = Command(prefix, handler, frozenset(names), since)
        return handler

    return register


def yes(holds: object) -> str:
    return "yes" if holds else "no"


def mask_of(prefix: int) -> str:
    return str(IPv4Network((0, prefix)).netmask)
