"""Everything known about one fabric at one moment: the only input of paths and checks."""

from pydantic import AwareDatetime, Field, PositiveInt

from lossless.intent import Intent
from lossless.state import State
from lossless.values import PortRef, Value


class Link(Value):
    """A cable between two physical ports."""

    a: PortRef
    b: PortRef


class Activity(Value):
    """How much a device's counters rose over its latest interval, by port and counter name."""

    seconds: float = Field(gt=0)
    ports: dict[str, dict[str, float]]


class Snapshot(Value):
    intent: Intent = Intent()
    states: dict[str, State] = Field(default_factory=dict)
    links: tuple[Link, ...] = ()
    # Where cables belong. Paths follow `links` alone.
    planned: tuple[Link, ...] = ()
    activity: dict[str, Activity] = Field(default_factory=dict)
    read_at: dict[str, AwareDatetime] = Field(default_factory=dict)
    # Why a device's state is missing or too old to trust. An old one may still be in `states`.
    unreadable: dict[str, str] = Field(default_factory=dict)
    # Devices that Dropless can watch but not change.
    read_only: tuple[str, ...] = ()
    # Plain records, of which nothing is ever read. They are in `unreadable` too, but matter only on a path.
    unmanaged: tuple[str, ...] = ()
    # During a change only: the devices that it takes out of every network.
    leaving: frozenset[str] = Field(default=frozenset(), exclude=True)
    # The size of a switch's shared packet buffer, where it is known.
    buffer_bytes: dict[str, PositiveInt] = Field(default_factory=dict)
