"""The cmdlets that show a host's `Tuning`."""

from lab.platforms.windows.net_adapter import get_smb_interfaces
from lab.platforms.windows.powershell import Arguments, Row, cmdlet, number, text
from lab.platforms.windows.roles import HYPER_V
from lab.platforms.windows.server import Server

cmdlet("Get-SmbServerNetworkInterface")(get_smb_interfaces)


def _physical(host: Server) -> list[str]:
    return [name for name, nic in host.machine.nics.items() if not nic.virtual]


@cmdlet("Get-NetAdapterRsc")
def get_rsc(host: Server, _: Arguments) -> list[Row]:
    on = host.machine.tuning.rsc
    return [{"Name": name, "IPv4Enabled": name in on, "IPv6Enabled": name in on} for name in _physical(host)]


@cmdlet("Get-NetAdapterSriov")
def get_sr_iov(host: Server, _: Arguments) -> list[Row]:
    on = host.machine.tuning.sr_iov
    return [{"Name": name, "Enabled": name in on, "NumVFs": 8 * (name in on)} for name in _physical(host)]


@cmdlet("Get-VMSwitchTeam", feature=HYPER_V)
def get_teams(host: Server, _: Arguments) -> list[Row]:
    policy = {
        "TeamingMode": "SwitchIndependent",
        "LoadBalancingAlgorithm": host.machine.tuning.load_balancing,
    }
    names = {nic.switch for nic in host.machine.nics.values() if nic.switch}
    return [{"Name": name, **policy} for name in sorted(names)]


@cmdlet("Get-VMHost", feature=HYPER_V)
def get_host(host: Server, _: Arguments) -> list[Row]:
    return [{"VirtualMachineMigrationPerformanceOption": host.machine.tuning.migrates_over}]


@cmdlet("Get-SmbBandwidthLimit")
def get_limits(host: Server, _: Arguments) -> list[Row]:
    limit = host.machine.tuning.migration_bytes_per_second
    return [{"Category": "LiveMigration", "BytesPerSecond": limit}] if limit else []


@cmdlet("Get-WinEvent", "LogName", LogName=text, MaxEvents=number(1, 1), FilterXPath=text)
def get_last_event(host: Server, _: Arguments) -> list[Row]:
    """The log holds two kinds of event, and neither's message is modelled."""
    return [{"Id": 263 if host.machine.tuning.firmware_mismatch else 6005}]
