"""The lab device: a login, reboots, and what the ports do to frames."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import ClassVar, Literal

from lab.device import LabDevice
from lab.faults import Rejected
from lab.platforms.linux import scenarios
from lab.platforms.linux.initiator import Initiator
from lab.platforms.linux.kernel import CardName, Kernel, Link
from lab.platforms.linux.machine import KERNEL_RELEASE, LinuxMachine, in_force
from lab.platforms.linux.setup import UNITS, Setup, Stack, factory_kernel
from lab.session import Account, Result, Stdin
from lab.shell import Shell, run_on
from lab.wire import SAME_PRIORITY, Address, PortView, StoragePort
from lab.world import World


class LinuxHost(LabDevice):
    """`stack` is NVIDIA's drivers and tools ("ofed") or the distribution's ("inbox").

    `set_up_storage` and `scramble` stand for settings that the host's own tooling restores at boot.
    Edit `kernel` within `arranging` for settings that a reboot loses.
    """

    platform = "linux"
    role: ClassVar[Literal["switch", "host", "target"]] = "host"
    username = "root"
    system_description = f"Ubuntu 24.04.1 LTS Linux {KERNEL_RELEASE} x86_64"

    def __init__(
        self,
        name: str,
        world: World,
        *,
        stack: Stack = "ofed",
        card: CardName = "cx5",
        ports: Sequence[str] = ("ens1f0np0", "ens1f1np1"),
        bonds: Mapping[str, Sequence[str]] | None = None,
        infiniband: bool = False,
        stornext: bool = False,
    ) -> None:
        super().__init__(name, world)
        self.setup = Setup(stack=stack, initial=factory_kernel(stack, card, tuple(ports), infiniband))
        for bond, members in (bonds or {}).items():
            self.setup.initial.links[bond] = Link(kind="bond")
            for member in members:
                self.setup.initial.links[member].master = bond
        if stornext:
            self.setup.files["/usr/cvfs/config/"] = ""
        self._factory = deepcopy(self.setup.initial)
        self.kernel = self.setup.power_on()
        self.volatile: dict[str, str] = {}
        self.initiator = Initiator(self)

    @property
    def data_ports(self) -> Sequence[str]:
        return tuple(self.kernel.nics)

    def running(self) -> object:
        return self._snapshot(self.kernel)

    def saved(self) -> object:
        return self._snapshot(self._booted_kernel())

    def boot(self) -> None:
        self.kernel = self._booted_kernel()
        self.volatile = {path: text for path, text in self.volatile.items() if not path.startswith("/run/")}
        self.initiator.kernel_log.clear()
        self.world.storage.restart(self.name)
        for script in self._boot_scripts(remote_storage=True):
            Shell(self.machine()).run(script)

    def randomise(self, chance: random.Random) -> None:
        self.setup.initial = deepcopy(self._factory)
        scenarios.randomise(self.setup.initial, chance, ofed=self.setup.stack == "ofed")
        self.setup.files, self.setup.enabled_units = {}, set()
        for port in self.data_ports:
            self._leave_site_hook(port)
        self.boot()

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        for kernel in (self.setup.initial, self.kernel):
            scenarios.carry_storage(kernel, port, storage)
        if storage.lossless:
            self._leave_site_hook(port)

    def port_view(self, port: str) -> PortView:
        nic = in_force(self, port, self.kernel.nics[port])
        addressed = [link for link in self.kernel.above(port) if link.addresses and link.up]
        carrier = addressed[-1] if addressed else self.kernel.links[port]
        priority, dscp = nic.marking(carrier)
        return PortView(
            enabled=self.kernel.links[port].up,
            speed_mbps=nic.card.speed_mbps,
            mtu=carrier.mtu,
            dscp_map=dict(enumerate(nic.card_dscp)) if nic.app else {},
            pcp_map={} if nic.app else SAME_PRIORITY,
            pfc=nic.pfc,
            global_pause=nic.rx_pause and nic.tx_pause,
            ecn=nic.reaction_points if nic.notification_point and not nic.card.mlx4 else frozenset(),
            addresses=tuple(Address(cidr, link.vlan) for link in addressed for cidr in link.addresses),
            storage_priority=priority,
            storage_dscp=dscp,
        )

    def rejection(self, line: str) -> Rejected:
        words = {
            "mlnx_qos": "Netlink error: Bad value. see dmesg.",
            "dcb": "Attribute write: Invalid argument",
            "ip": "RTNETLINK answers: Invalid argument",
            "ethtool": "netlink error: Invalid argument",
            "systemctl": "Failed to connect to bus: Connection refused",
        }
        program = line.partition(" ")[0]
        return Rejected(words.get(program, f"sh: 1: {program}: I/O error") + "\n")

    def execute(self, command: str, account: Account, stdin: Stdin) -> Result:
        """The read-only account is one that sudo does not know."""
        if account.read_only and command.startswith("sudo "):
            return Result(stderr="sudo: a password is required\n", status=1)
        variables = {"SSH_CONNECTION": f"127.0.0.1 50000 {self.host} 22", "PPID": "1"}
        script = stdin() if command == "sh -s" else command
        return run_on(self, script, self.machine, variables, may_write=not account.read_only)

    def machine(self, trial: bool = False) -> LinuxMachine:
        return LinuxMachine(
            self, self.setup, self.kernel, self.volatile, self.initiator, self.storage_files, trial=trial
        )

    def storage_files(self) -> dict[str, str]:
        return self.initiator.files()

    def run_lldpad(self, pfc: frozenset[int]) -> None:
        """lldpad writes its own PFC over any other: now, at each boot, and on each further call."""
        with self.arranging():
            self.setup.lldpad = pfc
            for nic in self.kernel.nics.values():
                nic.set_pfc(pfc)

    def show_nvme_paths(self, subsystem: str, states: Sequence[str]) -> None:
        """Replace the host's NVMe/RDMA controllers with one for each state, such as "live"."""
        with self.arranging():
            self.volatile = {path: text for path, text in self.volatile.items() if "/nvme/" not in path}
            for index, state in enumerate(states):
                for name, text in {"transport": "rdma", "subsysnqn": subsystem, "state": state}.items():
                    self.volatile[f"/sys/class/nvme/nvme{index}/{name}"] = f"{text}\n"

    def _leave_site_hook(self, port: str) -> None:
        """A sign on the disk that the site restores DCB settings. `setup.initial` holds their result."""
        flags = " ".join(f"{priority}:on" for priority in sorted(self.setup.initial.nics[port].pfc))
        hook = f"#!/bin/sh\ndcb pfc set dev {port} prio-pfc all:off {flags}\n"
        self.setup.files[f"/etc/networkd-dispatcher/routable.d/50-{port}"] = hook

    def _snapshot(self, kernel: Kernel) -> object:
        """Values in force, less what is only a way of looking at them."""
        nics = {port: in_force(self, port, nic) for port, nic in kernel.nics.items()}
        return deepcopy((kernel.links, nics))

    def _boot_scripts(self, *, remote_storage: bool) -> Iterator[str]:
        """What the enabled units run. Those that provide remote storage come after the network's."""
        for unit in sorted(self.setup.enabled_units):
            definition = self.setup.files.get(f"{UNITS}/{unit}", "")
            if bool(re.search(r"^Wants=.*remote-fs-pre", definition, re.MULTILINE)) == remote_storage:
                for path in re.findall(r"^ExecStart=.*/bin/sh (/\S+)", definition, re.MULTILINE):
                    yield self.setup.files.get(path, "")

    def _booted_kernel(self) -> Kernel:
        kernel = self.setup.power_on()
        for script in self._boot_scripts(remote_storage=False):
            Shell(LinuxMachine(self, self.setup, kernel, {}, self.initiator, dict, booting=True)).run(script)
        for nic in kernel.nics.values() if self.setup.lldpad is not None else ():
            nic.set_pfc(self.setup.lldpad or frozenset())
        return kernel
