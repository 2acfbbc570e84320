"""Every way that talking to a device can fail. Messages never hold a secret."""

from typing import ClassVar


class DeviceError(Exception):
    kind: ClassVar[str] = "error"


class Unreachable(DeviceError):
    kind = "unreachable"


class NoPrompt(Unreachable):
    """The login worked, but what followed is not this platform's command line."""


class IdentityError(DeviceError):
    """The host key or certificate is unconfirmed or not the pinned one. No credential was sent."""

    kind = "identity"


class LoginRejected(DeviceError):
    kind = "login"


class PermissionDenied(DeviceError):
    kind = "permission"


class NoReply(DeviceError):
    """The connection dropped or the deadline passed, so the command may or may not have run."""

    kind = "unreachable"


class Rejected(DeviceError):
    """The device answered, and refused the command."""

    kind = "rejected"

    def __init__(self, command: str, reply: str) -> None:
        super().__init__(f"{command!r} was rejected: {reply.strip()}")
        self.command = command
        self.reply = reply


class UnreadableOutput(DeviceError):
    """Nothing of use could be made of a reply or a file."""

    kind = "unreadable"


class UnknownPlatform(DeviceError):
    """The device's platform could not be told, or is not the chosen one."""

    kind = "platform"
