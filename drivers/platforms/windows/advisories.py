"""Microsoft's rules for an RDMA host that no profile expresses. The operator acts on them, never a plan."""

import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel

from drivers.platforms.windows import advisory_queries as asked
from drivers.platforms.windows import queries
from drivers.platforms.windows.host import VLAN, WINOF_DRIVER, Host
from drivers.platforms.windows.read_host import bound_to, by_name
from drivers.platforms.windows.report import Report, Section
from lossless.findings import Severity
from lossless.state import AdvisedCheck, Advisory, State

R = TypeVar("R", bound=BaseModel)

# Microsoft's list of 2021. A driver that is not on it is newer, or not for RDMA.
OLDEST_DRIVERS = {
    "bnxtnd.sys": "212.0.88.0",
    "chnetx64.sys": "7.0.0.0",
    "i40eb65.sys": "1.10.130.0",
    "i40eb68.sys": "1.10.130.0",
    "icea.sys": "1.9.62.0",
    "mlx4eth63.sys": "5.50.14688.0",
    "mlx5.sys": "2.60.21096.0",
    "ocndnd.sys": "11.0.273.8008",
    "qenda.sys": "8.22.18.105",
    "qevbda.sys": "8.33.20.103",
}
SERVER_2016, SERVER_2022 = (10, 0, 14393), (10, 0, 20348)
# Three fifths of storage's usual half of the links.
MIGRATION_SHARE = 0.3
_VIRTUAL_MODELS = re.compile(r"Virtual Machine|VMware|VirtualBox|KVM|QEMU|HVM domU")


def with_advisories(state: State, report: Report) -> State:
    """A query that fails leaves its check not checked, and the rest of the state as it is."""
    adviser = _Adviser(state, report)
    rules = {
        "host_setup": adviser.host_setup,
        "adapter_setup": adviser.adapter_setup,
        "teaming": adviser.teaming,
        "sr_iov": adviser.sr_iov,
        "smb": adviser.smb,
    }
    advisories: list[Advisory] = []
    advised = {}
    for code, rule in rules.items():
        adviser.doubt = ""
        advisories += rule()
        advised[code] = adviser.doubt
    return state.replace(advisories=tuple(advisories), advised=advised)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall("[0-9]{1,9}", version)))


def _advise(code: AdvisedCheck, subject: str, problem: str, fix: str, *ports: str) -> Advisory:
    return Advisory(code=code, subject=subject, problem=problem, fix=fix, ports=ports)


class _Adviser:
    def __init__(self, state: State, report: Report) -> None:
        self.state, self.report, self.doubt = state, report, ""
        self.host = Host.model_validate(state.native["host"])

    def rows(self, section: Section[R]) -> list[R]:
        rows = self.report.rows(section)
        if rows is None:
            self.doubt = self.doubt or f"{section.query.split()[0]} could not be read."
        return rows or []

    def team_of(self, switch: asked.SwitchFeatureRow) -> list[queries.AdapterRow]:
        described = switch.net_adapter_interface_descriptions
        return [row for row in self.rows(queries.ADAPTERS) if row.interface_description in described]

    def host_setup(self) -> Iterator[Advisory]:
        for system in self.rows(queries.SYSTEM):
            if _numbers(system.version) < SERVER_2016:
                problem = f"{system.caption} is older than Windows Server 2016."
                yield _advise("host_setup", "release", problem, "Upgrade Windows.")
        for computer in self.rows(queries.COMPUTER):
            if _VIRTUAL_MODELS.search(f"{computer.manufacturer} {computer.model}"):
                problem = "Windows runs in a virtual machine, whose hypervisor decides PFC and ETS."
                yield _advise(
                    "host_setup", "virtual", problem, "Add the physical host to the fabric instead."
                )

    def adapter_setup(self) -> Iterator[Advisory]:
        for name, row in by_name(self.rows(queries.ADAPTERS)).items():
            nic, version = self.host.nics.get(name), row.driver_version_string
            oldest = OLDEST_DRIVERS.get(nic.driver) if nic else None
            if nic and oldest and version and _numbers(version) < _numbers(oldest):
                problem = f"{name} has a release of {nic.driver} older than Microsoft asks for."
                advisory = _advise("adapter_setup", "driver", problem, "Update the driver.", name)
                yield advisory.replace(expected=f"{oldest} or later", actual=version)
        for name, nic in self.host.nics.items():
            if nic.driver == WINOF_DRIVER and any(
                row.name == name and (row.ipv4 or row.ipv6) for row in self.rows(asked.RSC)
            ):
                problem = (
                    f"{name} has receive segment coalescing on, which {WINOF_DRIVER} should run without."
                )
                fix = "Drain the host, then run Disable-NetAdapterRsc, which restarts the adapter."
                yield _advise("adapter_setup", "rsc", problem, fix, name)
        cards = [name for name, nic in self.host.nics.items() if nic.driver == "mlx5.sys"]
        for event in self.rows(asked.LAST_EVENT) if cards else ():
            if event.id == asked.FIRMWARE_MISMATCH:
                problem = (
                    "the mlx5 driver has reported since the last start that the firmware does not suit it."
                )
                fix = "Install the firmware that the driver recommends, and reboot."
                advisory = _advise("adapter_setup", "firmware", problem, fix, *cards)
                yield advisory.replace(actual=" ".join(event.message.split())[:300])

    def teaming(self) -> Iterator[Advisory]:
        self.rows(queries.BINDINGS)
        for name in sorted(bound_to(self.report, "ms_implat")):
            problem = f"{name} is in an LBFO team, which does not pass RDMA."
            yield _advise("teaming", "lbfo", problem, "Use Switch Embedded Teaming, or no team.", name)
        for name, nic in self.host.nics.items():
            if not nic.under_switch:
                continue
            if bound := [
                r.component_id for r in self.rows(asked.IP_BINDINGS) if r.name == name and r.enabled
            ]:
                problem = f"{name} is under a virtual switch, yet still bound to {', '.join(sorted(bound))}."
                yield _advise(
                    "teaming", "bindings", problem, "Unbind them with Disable-NetAdapterBinding.", name
                )
            if (vlan := nic.keyword(VLAN)) and vlan.value not in ("", "0"):
                problem = f"{name} is under a virtual switch, yet has VLAN {vlan.value} of its own."
                yield _advise(
                    "teaming", "vlan", problem, "Set its VlanID to 0: the vNICs hold the VLANs.", name
                )
        for switch in self.rows(asked.SWITCH_FEATURES):
            if len(members := self.team_of(switch)) > 1:
                yield from self._team(switch, members)

    def _team(self, switch: asked.SwitchFeatureRow, members: list[queries.AdapterRow]) -> Iterator[Advisory]:
        def advise(subject: str, problem: str, fix: str) -> Advisory:
            ports = sorted(row.name for row in members)
            return _advise(
                "teaming", f"{switch.name} {subject}", f"the team {switch.name} {problem}", fix, *ports
            )

        drivers = {
            f"{self.host.nics[r.name].driver} {r.driver_version_string}"
            for r in members
            if r.name in self.host.nics
        }
        if len(drivers) > 1:
            advisory = advise(
                "drivers", "has members with different drivers.", "Team identical adapters only."
            )
            yield advisory.replace(actual=", ".join(sorted(drivers)))
        if switch.packet_direct_enabled:
            yield advise("PacketDirect", "has PacketDirect on.", "Make the switch again without it.")
        for team in (each for each in self.rows(asked.TEAMS) if each.name == switch.name):
            if team.teaming_mode != "SwitchIndependent":
                fix = "Run Set-VMSwitchTeam -TeamingMode SwitchIndependent."
                yield advise("mode", f"is in mode {team.teaming_mode}, not SwitchIndependent.", fix)
            if team.load_balancing_algorithm != "HyperVPort":
                problem = f"balances by {team.load_balancing_algorithm}, where HyperVPort is advised."
                fix = "Run Set-VMSwitchTeam -LoadBalancingAlgorithm HyperVPort."
                yield advise("balancing", problem, fix).replace(severity=Severity.INFO)

    def sr_iov(self) -> Iterator[Advisory]:
        for switch in (each for each in self.rows(asked.SWITCH_FEATURES) if each.iov_enabled):
            ports = sorted(row.name for row in self.team_of(switch))
            offering = {row.name for row in self.rows(asked.SRIOV) if row.enabled and row.functions}
            lacks = [
                f"{port} offers no virtual function"
                for port in ports
                if port not in offering and not self.doubt
            ]
            if not switch.iov_support:
                lacks.append("the host does not support it")
            elif not (switch.iov_queue_pair_count and switch.iov_virtual_function_count):
                lacks.append("the switch has no queue pair or virtual function")
            if lacks:
                problem = f"the switch {switch.name} is set for SR-IOV, but {' and '.join(lacks)}."
                fix = "Enable SR-IOV in the BIOS and on each adapter. Get-VMSwitch gives IovSupportReasons."
                yield _advise("sr_iov", switch.name, problem, fix, *ports)

    def smb(self) -> Iterator[Advisory]:
        ports = self.state.port_by_name
        speaking = [
            name for name, port in ports.items() if port.in_force.transport in ("roce_v1", "roce_v2", "iwarp")
        ]
        unserved = {row.interface_index for row in self.rows(asked.SERVER_INTERFACES) if not row.rdma_capable}
        for name in speaking:
            if self.host.nics[name].index in unserved:
                problem = f"the SMB server does not see {name} as RDMA capable, so it answers over TCP."
                fix = "Check that File and Printer Sharing is bound to it, then restart the adapter."
                yield _advise("smb", "server", problem, fix, name)
            others = any(ports[each].addresses and not ports[each].carries_management for each in speaking)
            if ports[name].carries_management and ports[name].addresses and others:
                problem = f"{name} carries management and has RDMA on, so SMB may send storage over it."
                fix = "Run Disable-NetAdapterRdma on it, unless it is meant for storage."
                yield _advise("smb", f"{name} RDMA", problem, fix).replace(severity=Severity.INFO)
        if any(_numbers(system.version) < SERVER_2022 for system in self.rows(queries.SYSTEM)):
            rows = [*self.rows(asked.CLIENT_SECURITY), *self.rows(asked.SERVER_SECURITY)]
            if any(row.require_security_signature or row.encrypt_data for row in rows):
                problem = "SMB signing or encryption is required, which slows SMB Direct before Server 2022."
                fix = "Keep it if your security policy asks for it. Upgrading Windows lessens the cost."
                yield _advise("smb", "security", problem, fix).replace(severity=Severity.INFO)
        if any(row.carrier == "SMB" for row in self.rows(asked.MIGRATION)):
            yield from self._migration(
                sum(ports[n].speed_mbps or 0 for n in speaking if ports[n].kind == "physical")
            )

    def _migration(self, rdma_mbps: int) -> Iterator[Advisory]:
        if not rdma_mbps:
            self.doubt = self.doubt or "The speed of the RDMA ports is unknown."
            return
        most = rdma_mbps * 125_000 * MIGRATION_SHARE
        limit = next(
            (r.bytes_per_second for r in self.rows(asked.LIMITS) if r.category == "LiveMigration"), 0
        )
        if limit > most or not (limit or self.doubt):
            problem = "live migration runs over SMB, in storage's class, and can crowd storage out."
            fix = "Install the FS-SMBBW feature and run Set-SmbBandwidthLimit -Category LiveMigration."
            yield _advise("smb", "live migration", problem, fix).replace(
                expected=f"at most {most / 1e6:,.0f} MB/s",
                actual=f"{limit / 1e6:,.0f} MB/s" if limit else "no limit",
            )
