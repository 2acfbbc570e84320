"""The lab device: a login, reboots, and what the uplinks do to frames."""

import hashlib
import random
from collections.abc import Sequence
from copy import deepcopy

from lab.device import LabDevice
from lab.faults import Rejected
from lab.platforms.esxi.config import CORE, RDMA, factory
from lab.platforms.esxi.machine import EsxiMachine
from lab.platforms.esxi.system import System
from lab.session import Account, Result, Stdin
from lab.shell import run_on
from lab.wire import SAME_PRIORITY, Address, PortView, StoragePort
from lab.world import World


class EsxiHost(LabDevice):
    """`reboot` is an orderly one, which saves the configuration first. `power_cut` does not."""

    platform = "esxi"
    role = "host"
    username = "root"

    def __init__(
        self, name: str, world: World, *, version: str = "8.0.3", ports: Sequence[str] = ("vmnic2", "vmnic3")
    ) -> None:
        super().__init__(name, world)
        self.system_description = f"VMware ESX {version}"
        self.system = System(self, version, tuple(ports))

    @property
    def data_ports(self) -> Sequence[str]:
        return self.system.nics

    def running(self) -> object:
        return deepcopy((self.system.config, self.system.loaded))

    def saved(self) -> object:
        return deepcopy((self.system.config, self.system.config.options))

    def boot(self) -> None:
        self.system.boot()

    def power_cut(self) -> None:
        with self.arranging():
            self.system.config = deepcopy(self.system.backup)
        self.reboot()

    def randomise(self, chance: random.Random) -> None:
        config = self.system.config = factory(self.system.nics)
        for number, nic in enumerate(self.data_ports, 1):
            config.pause[nic] = (chance.random() > 0.5, chance.random() > 0.5)
            if chance.random() > 0.2:
                storage = StoragePort(
                    vlan=chance.choice([20, 711, 711]),
                    tagged=chance.random() > 0.2,
                    mtu=chance.choice([1500, 4200, 9000]),
                    address=f"203.0.113.{16 * number + 1}/28",
                )
                config.carry(nic, number, storage)
        bitmap = chance.choice(["0", "8", "0x10", "0x28"])
        choices = {
            CORE: ["max_vfs=4,4", f"pfctx={bitmap} pfcrx={bitmap}", "trust_state=2", "ecn=0"],
            RDMA: ["enable_nmlx_debug=1", "dscp_force=48", "pcp_force=4"],
        }
        for module, words in choices.items():
            config.options[module] = " ".join(chance.sample(words, chance.randint(0, len(words))))
        self.boot()

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        system = self.system
        system.config.carry(port, system.nics.index(port) + 1, storage)
        system.loaded, system.backup = dict(system.config.options), deepcopy(system.config)

    def join_vsan(self, cluster: str) -> None:
        """Carry a vSAN cluster's traffic on every VMkernel adapter but the management one."""
        digits = hashlib.sha256(cluster.encode()).hexdigest()
        self.system.vsan = "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:32]))

    def port_view(self, port: str) -> PortView:
        system, config = self.system, self.system.config
        vmks = [vmk for vmk in config.vmks_on(port).values() if vmk.address]
        by_dscp, pfc = system.number(CORE, "trust_state", 1) == 2, system.pfc(port)
        dscp, pcp = max(system.number(RDMA, "dscp_force", -1), 0), system.number(RDMA, "pcp_force", -1)
        return PortView(
            mtu=min([config.mtu_of(port), *(vmk.mtu for vmk in vmks)]),
            dscp_map={each: each >> 3 for each in range(64)} if by_dscp else {},
            pcp_map={} if by_dscp else SAME_PRIORITY,
            pfc=pfc,
            global_pause=all(config.pause[port]) and not pfc,
            ecn=frozenset(range(8) if system.number(CORE, "ecn", 0) else ()),
            addresses=tuple(Address(str(vmk.address), config.groups[vmk.group].vlan or None) for vmk in vmks),
            storage_priority=pcp if pcp >= 0 else dscp >> 3 if by_dscp else 0,
            storage_dscp=dscp,
        )

    def rejection(self, line: str) -> Rejected:
        return Rejected("Unable to complete Sysinfo operation.  Please see the VMkernel log file.\n")

    def execute(self, command: str, account: Account, stdin: Stdin) -> Result:
        script = stdin() if command == "sh -s" else command
        return run_on(
            self,
            script,
            lambda trial: EsxiMachine(self.system, trial=trial),
            {"SSH_CONNECTION": f"127.0.0.1 50000 {self.host} 22"},
            may_write=not account.read_only,
        )
