"""What a server needs from a device: interactive sessions, and the results of single commands."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

# Blocks until the client has closed its input, so call it only for a command that reads it.
Stdin = Callable[[], str]


class Account(NamedTuple):
    username: str
    read_only: bool = False


class Result(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    status: int = 0


class Session(ABC):
    """One login. Lines end in a bare newline: the terminal adds echo, carriage returns and paging."""

    greeting = ""
    # 0 turns paging off.
    page_lines = 0
    more = "--More--"
    # False while a password is being typed.
    echo = True
    # True while a question takes one key, with no Enter after it.
    one_key = False
    closed = False

    @abstractmethod
    def prompt(self) -> str: ...

    @abstractmethod
    def run(self, line: str) -> str:
        """The reply to one line. May block on a fault, or raise `Disconnect`."""


class Server(Protocol):
    """A device's running server. Both methods are called on the lab's event loop and must not block."""

    def stop_listening(self) -> None:
        """Close the listening socket, leaving open connections alone."""

    def drop_connections(self) -> None: ...
