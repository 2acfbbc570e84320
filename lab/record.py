"""The lab's own account of what happened, against which the portal's is checked."""

from dataclasses import dataclass
from typing import Literal

# "session" touches only the connection: terminal settings, leaving a mode, logging out.
Kind = Literal["read", "write", "session"]
# "pending" is a command that is still hanging, and "lost" one that a fault kept from running.
Outcome = Literal["pending", "done", "rejected", "ignored", "lost"]


@dataclass(slots=True, kw_only=True)
class Command:
    # Rises across the whole lab, so that commands on different devices can be ordered.
    order: int
    device: str
    line: str
    kind: Kind
    # Where a CLI was when it got the line, such as "interface Ethernet1/1".
    context: str = ""
    outcome: Outcome = "pending"


@dataclass(frozen=True, slots=True, kw_only=True)
class Outage:
    """A host or target that had a working storage path lost its last one."""

    host: str
    seconds: float
    # The device on which `cause`, a command or an event, happened.
    device: str
    cause: str
