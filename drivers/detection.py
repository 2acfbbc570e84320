"""Works out a device's platform from harmless reads, as a rule in one login.

Over SSH the terminal comes first, because some switches allow one session a connection and run no
scripts. Its prompt decides which drivers are asked, and they share their replies. Nothing is typed at
a shell's prompt, and no enable or sudo secret is sent.
"""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

import paramiko

from drivers.access import Access, Channel, Reply
from drivers.base import Driver
from drivers.errors import NoPrompt, NoReply, PermissionDenied, Rejected, UnknownPlatform, UnreadableOutput
from drivers.registry import DRIVERS
from drivers.transports.ssh import log_in
from drivers.transports.ssh_cli import CliChannel, Dialect, any_of
from drivers.transports.ssh_exec import ExecChannel

# This only saves waiting: a terminal with a prompt that nothing matches is taken for a shell too.
_SHELL_PROMPT = re.compile(r"[^#]{0,200}[\w~\])/ ][$#%>] |[^#]{0,200}@[^#]{0,200}[$#]|[$#%] ")


def detect(access: Access) -> Driver:
    """Raises UnknownPlatform, or what connecting raises. A rejected login is the last one."""
    drivers = [driver for driver in DRIVERS.values() if access.protocol in driver.protocols]
    found = _over_ssh(access, drivers) if access.protocol == "ssh" else _each_in_turn(access, drivers)
    if len(found) == 1:
        return found[0]
    like = " and ".join(driver.label for driver in found) or "no platform that Dropless knows"
    raise UnknownPlatform(f"The device answers like {like}. Edit it and choose the platform.")


def recognises(driver: Driver, channel: Channel) -> bool:
    """A device that refuses a driver's question, or answers with nonsense, is not its platform."""
    try:
        return driver.recognises(channel)
    except (Rejected, UnreadableOutput):
        return False


def _each_in_turn(access: Access, drivers: Sequence[Driver]) -> list[Driver]:
    for driver in drivers:
        with closing(driver.connect(access)) as channel:
            if recognises(driver, channel):
                return [driver]
    return []


def _over_ssh(access: Access, drivers: Sequence[Driver]) -> list[Driver]:
    with ExitStack() as logins:
        transport = logins.enter_context(log_in(access))
        if found := _at_terminal(access, transport, drivers):
            return found
        if not transport.is_active():
            transport = logins.enter_context(log_in(access))
        shell = ExecChannel(access, transport=transport)
        return _claimants([driver for driver in drivers if driver.dialect is None], shell)


def _at_terminal(access: Access, transport: paramiko.Transport, drivers: Sequence[Driver]) -> list[Driver]:
    dialects = {driver: driver.dialect for driver in drivers if driver.dialect}
    try:
        terminal = _SharedTerminal(access, _any_dialect(list(dialects.values())), transport=transport)
    except (NoPrompt, PermissionDenied):
        return []
    fitting = [driver for driver, dialect in dialects.items() if dialect.prompt.fullmatch(terminal.prompt)]
    return _claimants(fitting, terminal)


def _claimants(drivers: Sequence[Driver], channel: Channel) -> list[Driver]:
    found = []
    with suppress(NoReply):
        for driver in drivers:
            # One platform's question may be a privileged command on another.
            with suppress(PermissionDenied):
                if recognises(driver, channel):
                    found.append(driver)
    return found


def _any_dialect(dialects: Sequence[Dialect]) -> Dialect:
    return Dialect(
        prompt=any_of([*(each.prompt for each in dialects), _SHELL_PROMPT]),
        pager=any_of(each.pager for each in dialects),
        user_question=any_of(each.user_question for each in dialects if each.user_question),
        login_answers={asked: answer for each in dialects for asked, answer in each.login_answers.items()},
    )


class _SharedTerminal(CliChannel):
    """Sends each command once, however many drivers ask for it."""

    def __init__(self, access: Access, dialect: Dialect, *, transport: paramiko.Transport) -> None:
        self._replies: dict[str, Reply] = {}
        super().__init__(access, dialect, transport=transport)

    def run(self, command: str, *, patience: float = 1) -> Reply:
        if command not in self._replies:
            self._replies[command] = super().run(command, patience=patience)
        return self._replies[command]
