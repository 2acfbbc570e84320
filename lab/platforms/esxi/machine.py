"""The programs and files that an ESXi shell has."""

from collections.abc import Mapping
from copy import deepcopy
from itertools import takewhile

from lab.platforms.esxi import network, storage
from lab.platforms.esxi.config import PARAMETERS, values_in
from lab.platforms.esxi.esxcli import Commands, Failure, block, found, table
from lab.platforms.esxi.system import System
from lab.session import Result
from lab.shell_machine import Machine

COMMANDS = Commands(network.COMMANDS | storage.COMMANDS)


@COMMANDS.add("system version get")
def _version(system: System) -> str:
    update = system.version.rpartition(".")[2]
    return block({"Product": "VMware ESXi", "Version": system.version, "Update": update})


@COMMANDS.add("system hostname get")
def _hostname(system: System) -> str:
    name = system.device.name
    return block({"Domain Name": "", "Fully Qualified Domain Name": name, "Host Name": name})


@COMMANDS.add("system stats uptime get")
def _uptime(system: System) -> str:
    return f"{int(system.device.uptime_seconds() * 1_000_000)}\n"


@COMMANDS.add("hardware platform get")
def _platform(system: System) -> str:
    serial = system.device.mac().replace(":", "").upper()
    return block({"Product Name": "Lab Server", "Serial Number": serial}, "Platform Information")


@COMMANDS.add("system module parameters list", "-m")
def _parameters(system: System, module: str) -> str:
    staged = values_in(found(system.config.options, module, "module"))
    rows = ((name, "int", staged.get(name, ""), text) for name, text in PARAMETERS[module].items())
    return table("Name|Type|Value|Description", rows)


@COMMANDS.add("system module parameters set", "-m -p")
def _set_parameters(system: System, module: str, options: str) -> None:
    """Replaces the whole option string."""
    for name in values_in(options).keys() - found(PARAMETERS, module, "module").keys():
        raise Failure(f"Invalid parameter name: {name}")
    system.config.options[module] = options


class EsxiMachine(Machine):
    def __init__(self, system: System, *, trial: bool) -> None:
        super().__init__(trial=trial)
        self._system = system
        self.programs |= {
            "uname": lambda _: Result(f"VMkernel {system.version}\n"),
            "esxcli": self._esxcli,
            "esxcfg-module": self._module,
            "esxcfg-vswitch": lambda args: _listing(args, network.list_switches(system)),
            "esxcfg-vmknic": lambda args: _listing(args, network.list_vmks(system)),
            "/sbin/auto-backup.sh": self._back_up,
        }

    def list_files(self) -> Mapping[str, str]:
        return {"/var/run/": "", **self._system.ramdisk}

    def store(self, path: str, text: str) -> None:
        self._system.ramdisk[path] = text

    def remove(self, path: str) -> None:
        self._system.ramdisk.pop(path, None)

    def _esxcli(self, args: list[str]) -> Result:
        words = list(takewhile(lambda word: not word.startswith("-"), args))
        command = COMMANDS.get(" ".join(words))
        if command is None:
            return Result(f"Error: Unknown command or namespace {' '.join(words)}\n", status=1)
        if words[-1] not in ("get", "list"):
            self.changing()
        try:
            return Result(command.run(self._system, args[len(words) :]))
        except Failure as failure:
            return Result(f"{failure}\n", status=1)

    def _module(self, args: list[str]) -> Result:
        match args:
            case ["-g", module] if module in PARAMETERS:
                return Result(f"{module} enabled = 1 options = '{self._system.config.options[module]}'\n")
        return Result("Unknown module or option\n", status=1)

    def _back_up(self, _: list[str]) -> Result:
        self.changing()
        self._system.backup = deepcopy(self._system.config)
        return Result()


def _listing(args: list[str], text: str) -> Result:
    return Result(text) if args == ["-l"] else Result("Invalid option\n", status=1)
