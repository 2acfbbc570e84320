"""Tests that a host runs on request. The host sends the traffic: Dropless never dials a storage address."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from drivers.access import Channel
from drivers.redaction import redact
from lossless.state import State

RdmaMeasure = Literal["bandwidth", "latency"]
LONGEST_OUTPUT = 200_000


class End(NamedTuple):
    """One side of a test: an open connection, the latest read, and the storage port with its address."""

    channel: Channel
    state: State
    port: str
    address: str


class Echo(NamedTuple):
    """The pings of one size, which is that of the whole IP packet."""

    size: int
    sent: int
    received: int
    average_ms: float | None = None
    # The sending host refused it, by its own MTU or by one that a router has told it of.
    too_long: bool = False


@dataclass(slots=True)
class Transcript:
    """What was run and what it printed, with secrets masked. The caller keeps it if a test fails."""

    parts: list[str] = field(default_factory=list)

    def add(self, command: str, output: str, status: int = 0) -> None:
        shown = redact(output[:LONGEST_OUTPUT]).rstrip()
        notes = ["(cut short)"] * (len(output) > LONGEST_OUTPUT) + [f"(exit status {status})"] * bool(status)
        self.parts.append("\n".join(filter(None, (f"$ {command}", shown, *notes))))

    def __str__(self) -> str:
        return "\n\n".join(self.parts)


class Diagnostics(ABC):
    """Each method raises one of `drivers.errors` if its test could not run. None alters a setting."""

    @abstractmethod
    def ping(self, source: End, address: str, sizes: Sequence[int], transcript: Transcript) -> list[Echo]:
        """Don't-fragment pings of each size."""

    @abstractmethod
    def measure_rdma(
        self, measure: RdmaMeasure, client: End, server: End, seconds: int, transcript: Transcript
    ) -> dict[str, float]:
        """RDMA reads from `server`, whose driver has these same diagnostics. Nothing is left running.

        Bandwidth gives `gigabits`. Latency gives `typical_us`, `average_us`, `p99_us` and `worst_us`.
        """

    @abstractmethod
    def collect(self, channel: Channel, transcript: Transcript) -> list[str]:
        """The reports that a vendor's support asks for. Returns the tools that are not installed."""
