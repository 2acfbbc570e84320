"""The commands that only read, and the way to run many of them in one round trip."""

from collections.abc import Iterable
from shlex import quote

from drivers.access import Channel
from drivers.platforms.esxi.modules import loaded_file
from drivers.sections import Sections
from drivers.shell_switch.session import run_reads

VERSION = "esxcli system version get"
HOSTNAME = "esxcli system hostname get"
UPTIME = "esxcli system stats uptime get"
HARDWARE = "esxcli hardware platform get"
NICS = "esxcli network nic list"
PAUSE = "esxcli network nic pauseParams list"
SWITCHES = "esxcfg-vswitch -l"
VMKS = "esxcfg-vmknic -l"
RDMA_DEVICES = "esxcli rdma device list"
RDMA_PROTOCOLS = "esxcli rdma device protocol list"
ISCSI_ADAPTERS = "esxcli iscsi adapter list"
ISCSI_UPLINKS = "esxcli iscsi physicalnetworkportal list"
ISCSI_BINDINGS = "esxcli iscsi networkportal list"
ISCSI_TARGETS = "esxcli iscsi adapter target portal list"
ISCSI_CONNECTIONS = "esxcli iscsi session connection list"
NVME_HOST = "esxcli nvme info get"
NVME_ADAPTERS = "esxcli nvme adapter list"
NVME_CONTROLLERS = "esxcli nvme controller list"
PATHS = "esxcli storage core path list"
DISKS = "esxcli storage nmp device list"
VSAN_NETWORK = "esxcli vsan network list"
VSAN_CLUSTER = "esxcli vsan cluster get"
VSAN_OBJECTS = "esxcli vsan debug object health summary get"

# Each esxcli call starts an interpreter, so a script's deadline grows with its length.
_COMMANDS_PER_DEADLINE = 6


def nic_details(nic: str) -> str:
    return f"esxcli network nic get -n {quote(nic)}"


def nic_statistics(nic: str) -> str:
    return f"esxcli network nic stats get -n {quote(nic)}"


def dcb_status(nic: str) -> str:
    return f"esxcli network nic dcb status get -n {quote(nic)}"


def iscsi_adapter(adapter: str) -> str:
    return f"esxcli iscsi adapter get -A {quote(adapter)}"


def staged_options(module: str) -> str:
    return f"esxcfg-module -g {module}"


def loaded_options(module: str) -> str:
    return f"cat {loaded_file(module)}"


def parameters(module: str) -> str:
    return f"esxcli system module parameters list -m {module}"


def run(channel: Channel, commands: Iterable[str], title: str) -> Sections:
    listed = list(commands)
    return run_reads(channel, listed, title=title, patience=max(1, len(listed) / _COMMANDS_PER_DEADLINE))
