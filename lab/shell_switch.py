"""A switch that runs Linux, and is managed by programs in a shell."""

import errno
from abc import abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from lab.device import LabDevice
from lab.faults import Rejected
from lab.session import Account, Result, Session, Stdin
from lab.shell import Shell, run_on
from lab.shell_machine import Machine, os_error
from lab.world import World

Tree = dict[str, Any]
# Takes its arguments and a function to call before it changes anything. Raises Rejected.
Tool = Callable[[list[str], Callable[[], None]], str]


class ShellSwitch(LabDevice):
    role = "switch"
    prompt_format = "{user}@{host}:~$ "

    def __init__(self, name: str, world: World, config: Tree) -> None:
        super().__init__(name, world)
        self.config = config
        self.startup = deepcopy(config)

    @abstractmethod
    def tools(self) -> Mapping[str, Tool]: ...

    @abstractmethod
    def files(self) -> Mapping[str, str]: ...

    def running(self) -> Tree:
        with self.world.lock:
            return deepcopy(self.config)

    def saved(self) -> Tree:
        return deepcopy(self.startup)

    def save(self) -> None:
        self.startup = deepcopy(self.config)

    def boot(self) -> None:
        self.config = deepcopy(self.startup)

    def open_session(self, account: Account) -> Session:
        return _Login(self, account)

    def execute(self, command: str, account: Account, stdin: Stdin) -> Result:
        variables = {"SSH_CONNECTION": f"127.0.0.1 50000 {self.host} 22"}
        script = stdin() if command == "sh -s" else command
        return run_on(self, script, partial(_Machine, self), variables, may_write=not account.read_only)

    def configure(self, *lines: str) -> None:
        """Type commands at the console: unrecorded, and with no impact on traffic."""
        with self.arranging():
            self.type_in(*lines)
            self.world.network.recover(self.name)

    def type_in(self, *lines: str) -> None:
        shell = Shell(_Machine(self, False))
        for line in lines:
            if (result := shell.run(line)).status:
                raise ValueError(f"{line}: {result.stderr}")


class _Login(Session):
    def __init__(self, switch: ShellSwitch, account: Account) -> None:
        self._switch = switch
        self._account = account

    def prompt(self) -> str:
        return self._switch.prompt_format.format(user=self._account.username, host=self._switch.lldp_name())

    def run(self, line: str) -> str:
        self.closed = line.strip() in ("exit", "logout")
        result = self._switch.execute(line, self._account, str)
        return result.stdout + result.stderr


class _Machine(Machine):
    def __init__(self, switch: ShellSwitch, trial: bool) -> None:
        super().__init__(trial=trial)
        self._switch = switch
        self.programs |= {name: partial(self._run, tool) for name, tool in switch.tools().items()}
        self.programs["sudo"] = self._sudo

    def list_files(self) -> Mapping[str, str]:
        uptime = self._switch.uptime_seconds()
        return {"/proc/uptime": f"{uptime:.2f} {uptime:.2f}\n", **self._switch.files()}

    def store(self, path: str, text: str) -> None:
        raise os_error(errno.EACCES)

    def remove(self, path: str) -> None:
        raise os_error(errno.EACCES)

    def _run(self, tool: Tool, args: list[str]) -> Result:
        try:
            return Result(tool(args, self.changing))
        except Rejected as rejection:
            return Result(stderr=rejection.text, status=rejection.status)

    def _sudo(self, args: list[str]) -> Result:
        name, *rest = args[args[:1] == ["-n"] :] or [""]
        if name not in self.programs:
            return Result(stderr=f"sudo: {name}: command not found\n", status=1)
        return self.programs[name](rest)
