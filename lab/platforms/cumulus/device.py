"""The switch: NVUE's pending, applied and startup revisions, and what it reports."""

import json
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy

import yaml

from lab.faults import Rejected
from lab.platforms.cumulus import forwarding, schema, starting
from lab.platforms.cumulus.forwarding import at
from lab.record import Command
from lab.shell_switch import ShellSwitch, Tool, Tree
from lab.wire import Dcbx, PortView, StoragePort
from lab.world import World

_NO_DIFF = "config apply executed with no config diff\n"
_OVERWRITE = (
    "Warning: The following files have been changed since the last save, and they WILL be overwritten.\n"
    "\t- /etc/network/interfaces\nDeclined apply after warnings\n"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600}


class CumulusSwitch(ShellSwitch):
    """A bridged SN2010, or the switch whose `nv config show` is in `config`.

    Set `hand_edited` to have an apply warn that it would overwrite somebody's files.
    """

    platform = "cumulus"
    username = "cumulus"
    prompt_format = "\x1b[?2004h{user}@{host}:mgmt:~$ "
    secrets = starting.SECRETS
    hand_edited = False

    def __init__(
        self, name: str, world: World, *, config: str | None = None, ports: int = 12, version: str = "5.9.2"
    ) -> None:
        tree = yaml.load(config, yaml.BaseLoader)[-1]["set"] if config else starting.factory(name, ports)
        super().__init__(name, world, schema.ungrouped(tree))
        self.version = version
        self.system_description = f"Cumulus Linux version {version} running on Mellanox MSN2010"
        self._release = tuple(map(int, version.split(".")))
        self._pending: Tree | None = None
        self._staged: list[Command] = []
        self._revision = 1
        # While an apply awaits confirmation: when it lapses, and what comes back then.
        self._rollback: tuple[float, Tree] | None = None
        cages = (port for port, each in self.config["interface"].items() if not at(each, "link", "breakout"))
        self._ports = sorted(
            (port for port in cages if port.startswith("swp")),
            key=lambda port: [int(number) for number in re.findall(r"\d+", port)],
        )

    @property
    def data_ports(self) -> Sequence[str]:
        return self._ports

    def lldp_name(self) -> str:
        return str(at(self.config, "system", "hostname") or "cumulus")

    def port_view(self, port: str) -> PortView:
        return forwarding.view(self.config, port)

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        sends = at(self.config, "interface", port, "lldp", "dcbx-pfc-tlv") in ("on", "enabled")
        return Dcbx(pfc=forwarding.pfc(self.config, port)) if sends else None

    def boot(self) -> None:
        super().boot()
        self._pending = self._rollback = None

    def randomise(self, chance: random.Random) -> None:
        self._arrange(starting.random_lines(self.config, self._ports, chance))

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        self._arrange(starting.storage_lines(self.config, port, storage))

    def rejection(self, line: str) -> Rejected:
        return Rejected(f"Invalid config [rev_id: {self._revision + 1}]\n")

    def tools(self) -> Mapping[str, Tool]:
        return {"nv": self._nv}

    def files(self) -> Mapping[str, str]:
        totals = {port: self.counters(port) for port in self._ports}
        table = "".join(
            f"{port:>6}: {total('rx_bytes')} {total('rx_packets')} {total('crc_errors')} {total('rx_drops')} "
            f"0 0 0 0 {total('tx_bytes')} {total('tx_packets')} 0 {total('tx_drops')} 0 0 0 0\n"
            for port, total in totals.items()
        )
        return {
            "/etc/os-release": f'NAME="Cumulus Linux"\nVERSION_ID={self.version}\nID=cumulus-linux\n',
            "/proc/sys/kernel/hostname": f"{self.lldp_name()}\n",
            "/proc/net/dev": f"Inter-|   Receive |  Transmit\n face |bytes    packets\n{table}",
        } | {
            f"/sys/class/net/{port}/carrier_down_count": f"{total('link_flaps')}\n"
            for port, total in totals.items()
        }

    def _arrange(self, lines: Iterable[str]) -> None:
        for line in lines:
            verb, *words = line.split()
            schema.change(self.config, verb, words, renamed=self._release >= (5, 15))
        self.save()

    def _nv(self, args: list[str], changing: Callable[[], None]) -> str:
        if self._rollback and self.world.clock() >= self._rollback[0]:
            with self.arranging():
                self._roll_back()
        match args:
            case ["set" | "unset" as verb, *words]:
                changing()
                pending = self._pending or deepcopy(self.config)
                schema.change(pending, verb, words, renamed=self._release >= (5, 15))
                running = [each for each in self.writes[-1:] if each.outcome == "pending"]
                self._pending, self._staged = pending, [*(self._staged if self._pending else ()), *running]
            case ["config", "apply", *options]:
                changing()
                return self._config_apply(options)
            case ["config", "detach"]:
                changing()
                # The record is of what took effect, and these lines never will.
                for command in self._staged if self._pending else ():
                    command.outcome = "lost"
                self._pending = None
            case ["config", "save"]:
                changing()
                self.save()
                return "saved\n"
            case ["config", "diff", "-o", "commands"]:
                return "".join(schema.difference(self.config, self._pending or self.config))
            case [*words, "-o", "json"]:
                return json.dumps(self._show(words), indent=2) + "\n"
            case ["config", "show"]:
                return yaml.safe_dump(self._show(args))
            case _:
                raise Rejected(f"Error: Invalid Command: {' '.join(args)}\n")
        return ""

    def _config_apply(self, options: list[str]) -> str:
        timer = re.search(r"--confirm(?: (\d+)([smh]))?(?= |$)", " ".join(options))
        if "--confirm-no" in options:
            return self._roll_back()
        if "--confirm-yes" in options:
            return self._keep() if self._rollback else _NO_DIFF
        if self._pending is None or self._pending == self.config:
            self._pending = None
            return _NO_DIFF
        if flaws := "".join(f"  {flaw}\n" for flaw in forwarding.flaws(self._pending)):
            raise Rejected(self.rejection("").text + flaws)
        if self.hand_edited and not {"-y", "--assume-yes"} & set(options):
            return _OVERWRITE
        before = self._rollback[1] if self._rollback else self.config
        self._take(self._pending)
        self._pending, self.hand_edited = None, False
        self._revision += 1
        if not timer:
            return self._keep()
        seconds = int(timer[1]) * _SECONDS[timer[2]] if timer[1] else 600
        self._rollback = (self.world.clock() + seconds, before)
        return f"Applied configuration will be rolled back after {seconds // 60} minutes unless confirmed.\n"

    def _keep(self) -> str:
        self._rollback = None
        if self._release < (5, 9):
            return f"applied [rev_id: {self._revision}]\n"
        self.save()
        return f"applied_and_saved [rev_id: {self._revision}]\n"

    def _roll_back(self) -> str:
        if self._rollback:
            self._take(self._rollback[1])
        self._rollback = None
        return ""

    def _take(self, new: Tree) -> None:
        old, self.config = self.config, new
        if forwarding.buffers(old) != forwarding.buffers(new):
            self.disturb()
        for port in self.world.network.cables[self.name]:
            was, now = forwarding.view(old, port), forwarding.view(new, port)
            if (was.mtu, was.pfc, was.global_pause) != (now.mtu, now.pfc, now.global_pause):
                self.disturb([port], flap=was.mtu != now.mtu)

    def _show(self, words: list[str]) -> object:
        match words:
            case ["config", "show"] | ["config", "show", "-r", "startup"]:
                header = {"model": "MSN2010", "version": f"Cumulus Linux {self.version}"}
                return [
                    {"header": header},
                    {"set": schema.grouped(self.startup if words[2:] else self.config)},
                ]
            case ["show", "platform"]:
                return {
                    "serial-number": f"LAB{self.mac().replace(':', '').upper()}",
                    "system-mac": self.mac(),
                }
            case ["show", "interface"]:
                return {port: self._interface(port) for port in self._ports}
            case ["show", "interface", port, "counters", "qos"] if port in self._ports:
                return self._qos_counters(port)
            case ["show", "interface", port, "qos", "pfc-watchdog"] if port in self._ports:
                counts = {each: self.counters(port)("watchdog_events", each) for each in range(8)}
                return {"status": {each: {"status": "OK", "deadlock-count": n} for each, n in counts.items()}}
        raise Rejected("Error: The requested item does not exist.\n")

    def _interface(self, port: str) -> Tree:
        state = "up" if self.link_up(port) else "down"
        link: Tree = {"mtu": self.port_view(port).mtu, "speed": "25G"}
        if self._release >= (5, 9):
            link |= {"oper-status": state, "mac-address": self.mac(port)}
        else:
            link |= {"state": {state: {}}, "mac": self.mac(port)}
        entry: Tree = {"type": "swp", "link": link}
        if peer := self.neighbour(port):
            chassis = {"chassis-id": peer.chassis_mac, "system-name": peer.system_name}
            entry["lldp"] = {
                "neighbor": {peer.system_name: {"chassis": chassis, "port": {"name": peer.port}}}
            }
        return entry

    def _qos_counters(self, port: str) -> Tree:
        total = self.counters(port)
        queues = {each: {"tx-uc-buffer-discards": 0, "ecn-marked-frames": 0} for each in range(8)}
        pauses = {}
        for each in range(8):
            queue = queues[forwarding.traffic_class(self.config, each)]
            queue["tx-uc-buffer-discards"] += total("tx_drops", each)
            queue["ecn-marked-frames"] += total("ecn_marks", each)
            pauses[each] = {
                "rx-pause-frames": total("rx_pfc", each),
                "tx-pause-frames": total("tx_pfc", each),
            }
        return {"egress-queue-stats": queues, "pfc-stats": pauses}
