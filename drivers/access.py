"""How to reach a device, and what an open connection to one can do."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

AccessProtocol = Literal["ssh", "winrm_https", "winrm_http", "snmp"]


class Route(Protocol):
    def tunnel(self, host: str, port: int, seconds: float) -> Any:
        """Something like a socket, connected to there. Raises Unreachable."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Access:
    protocol: AccessProtocol
    host: str
    port: int
    # Which of the device's controllers answers here.
    controller: int = 1
    username: str = ""
    password: str = field(default="", repr=False)
    private_key: str = field(default="", repr=False)
    # The enable, sudo or SNMPv3 privacy secret.
    second_secret: str = field(default="", repr=False)
    # The confirmed fingerprint. No credential is sent unless the device presents this one.
    pin: str = ""
    legacy_algorithms: bool = False
    # For SSH, a jump host that is logged in to.
    via: Route | None = field(default=None, repr=False)
    # For WinRM, in place of NTLM.
    kerberos: bool = False
    connect_seconds: float = 10
    # The deadline of one ordinary command. Slow ones, such as a save, get a multiple of it.
    reply_seconds: float = 30


class Reply(NamedTuple):
    text: str
    # None on a CLI, which has no exit status.
    status: int | None = None


class Channel(Protocol):
    """An open connection, for one thread at a time. After `NoReply` it is fit only to be closed."""

    def run(self, command: str, *, patience: float = 1) -> Reply:
        """Send one command or script and wait `patience` times the usual deadline for all of its reply."""

    def close(self) -> None: ...
