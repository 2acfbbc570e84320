"""The host as a shell sees it: its files and its programs."""

import errno
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from lab.device import LabDevice
from lab.faults import Rejected
from lab.lldpd import neighbours_json0
from lab.platforms.linux import iproute, qos_tools, storage_tools, sysfs
from lab.platforms.linux.diagnostic_tools import DiagnosticTools
from lab.platforms.linux.initiator import Initiator
from lab.platforms.linux.kernel import Kernel, Nic
from lab.platforms.linux.setup import MANAGEMENT, UNITS, Setup
from lab.platforms.linux.statistics import ethtool_statistics
from lab.session import Result
from lab.shell_machine import Machine, os_error

KERNEL_RELEASE = "6.8.0-51-generic"
_OS_RELEASE = 'PRETTY_NAME="Ubuntu 24.04.1 LTS"\nNAME="Ubuntu"\nVERSION_ID="24.04"\nID=ubuntu\n'
_MODULES = ("rdma_cm", "nvme-rdma", "nvme-tcp", "ib_iser", "iscsi_tcp")
_LLDPAD_WARNING = "****** WARNING: lldpad service is running and may overwrite your settings ******\n\n"


def in_force(device: LabDevice, port: str, nic: Nic) -> Nic:
    """Under firmware DCBX, the card runs what its peer advertises."""
    heard = None if nic.host_dcbx else device.heard_dcbx(port)
    if heard:
        nic = replace(nic)
        nic.follow(heard.pfc, heard.ets_percent)
    return nic


class LinuxMachine(Machine):
    """`volatile` holds /run and the files that show storage paths. A `booting` one disturbs no link."""

    def __init__(
        self,
        device: LabDevice,
        setup: Setup,
        kernel: Kernel,
        volatile: dict[str, str],
        initiator: Initiator,
        storage_files: Callable[[], Mapping[str, str]],
        *,
        trial: bool = False,
        booting: bool = False,
    ) -> None:
        super().__init__(trial=trial)
        self._device, self._setup, self._kernel, self._volatile = device, setup, kernel, volatile
        self._initiator, self._storage_files, self._booting = initiator, storage_files, booting
        self.executables = setup.executables
        self._ofed = setup.stack == "ofed"
        tools: dict[str, Callable[[list[str]], str]] = {
            "uname": self._uname,
            "ip": self._ip,
            "rdma": self._rdma,
            "ethtool": self._ethtool,
            "dcb": self._dcb,
            "lldpcli": self._lldpcli,
            "systemctl": self._systemctl,
            "pidof": self._pidof,
            "modprobe": self._modprobe,
            "nvme": storage_tools.NvmeCli(initiator, self),
            "iscsiadm": storage_tools.Iscsiadm(initiator, self),
            "journalctl": partial(storage_tools.journalctl, initiator),
            "multipath": partial(storage_tools.multipath, initiator),
            **({"mlnx_qos": self._mlnx_qos} if self._ofed else {}),
        }
        self.tools = [name for name in tools if name not in setup.missing_programs]
        self.programs |= {name: partial(_as_program, tools[name]) for name in self.tools}
        self.programs |= DiagnosticTools(device, kernel, volatile, self).programs(setup)

    def list_files(self) -> Mapping[str, str]:
        serial = "LAB" + self._device.mac().replace(":", "")[-7:].upper()
        return {
            "/etc/os-release": _OS_RELEASE,
            f"{UNITS}/": "",
            "/run/systemd/system/": "",
            "/proc/uptime": f"{self._device.uptime_seconds():.2f} 0.00\n",
            "/sys/class/dmi/id/sys_vendor": "Dell Inc.\n",
            "/sys/class/dmi/id/product_name": "PowerEdge R750\n",
            "/sys/class/dmi/id/product_serial": f"{serial}\n",
            **sysfs.card_files(self._kernel, self._device, ofed=self._ofed),
            **self._storage_files(),
            **self._setup.files,
            **self._volatile,
        }

    def store(self, path: str, text: str) -> None:
        if path.startswith(sysfs.RDMA_CM) and path.endswith("/"):
            device = path.removeprefix(sysfs.RDMA_CM).strip("/")
            if all(nic.rdma_device != device for nic in self._kernel.nics.values()):
                raise os_error(errno.ENODEV)
            self._kernel.configfs.add(device)
        elif path.startswith("/sys/class/nvme"):
            if not self._initiator.write(path, text.strip()):
                raise os_error(errno.EINVAL)
        elif path.startswith(("/sys/", "/proc/")):
            sysfs.write(self._kernel, path, text, ofed=self._ofed)
        else:
            self._disk_of(path)[path] = text

    def remove(self, path: str) -> None:
        # Removing a configfs directory hides the device's settings and leaves them in force.
        if (device := path.removeprefix(sysfs.RDMA_CM).strip("/")) in self._kernel.configfs:
            self._kernel.configfs.remove(device)
        elif self._disk_of(path).pop(path, None) is None:
            raise os_error(errno.ENOENT)

    def _disk_of(self, path: str) -> dict[str, str]:
        return self._volatile if path.startswith("/run/") else self._setup.files

    @contextmanager
    def _changing_ports(self) -> Iterator[None]:
        """Gives a change its impact. mlx5 toggles the link for flow control, and reopens queues for more."""
        self.changing()
        before = deepcopy(self._kernel)
        try:
            yield
        finally:
            for port, nic in {} if self._booting else self._kernel.nics.items():
                old = before.nics[port]
                resized = before.links[port].mtu != self._kernel.links[port].mtu
                flow_control = (old.pfc, old.rx_pause, old.tx_pause) != (nic.pfc, nic.rx_pause, nic.tx_pause)
                if flow_control or resized or bool(old.app) != bool(nic.app):
                    self._device.disturb([port], flap=flow_control or (resized and nic.card.mlx4))

    @contextmanager
    def _changing_dcb(self, port: str) -> Iterator[Nic]:
        with self._changing_ports():
            nic = self._kernel.nics[port]
            learned, was_host = in_force(self._device, port, nic), nic.host_dcbx
            yield nic
            if nic.host_dcbx and not was_host:
                # What the firmware had negotiated stays in the card until something sets it.
                self._kernel.nics[port] = replace(learned, host_dcbx=True) if learned is not nic else nic

    def _nic(self, port: str) -> Nic:
        return in_force(self._device, port, self._kernel.nics[port])

    def _carrier(self, name: str) -> bool:
        link = self._kernel.links[name]
        if link.kind in ("vlan", "bond"):
            return any(map(self._carrier, [link.parent] if link.parent else self._kernel.members(name)))
        return name not in self._kernel.nics or self._device.link_up(name)

    def _uname(self, args: list[str]) -> str:
        fields = {"s": "Linux", "n": self._device.name, "r": KERNEL_RELEASE}
        return " ".join(text for flag, text in fields.items() if flag in ("".join(args) or "s")) + "\n"

    def _ip(self, args: list[str]) -> str:
        match args:
            case ["-j", "-d", "addr" | "address", "show"]:
                return iproute.addresses(self._kernel, self._device.mac, self._carrier)
            case ["-j", "route", "show", "default"]:
                route = {"dst": "default", "gateway": "203.0.113.1", "dev": self._setup.default_route}
                return json.dumps([route | {"flags": []}]) + "\n"
            case ["address", "add" | "replace" | "del" as verb, cidr, "dev", name]:
                self.changing()
                iproute.change_address(self._kernel, verb, cidr, name)
                return ""
            case ["link", *rest]:
                try:
                    with self._changing_ports():
                        iproute.change_link(self._kernel, rest)
                except OSError as error:
                    raise Rejected(f"RTNETLINK answers: {error.strerror}\n", 2) from None
                return ""
        raise Rejected(f'Object "{args[0] if args else ""}" is unknown, try "ip help".\n')

    def _rdma(self, args: list[str]) -> str:
        if args == ["resource", "show"]:
            # What an idle card holds, and a queue pair with its completion queue for each login.
            logins = len(self._device.world.storage.logins(self._device.name))
            in_use = f"pd 3 cq {3 + logins} qp {1 + logins} cm_id {logins} mr 0 ctx 0 srq 2"
            devices = dict.fromkeys(nic.rdma_device for nic in self._kernel.nics.values())
            return "".join(f"{index}: {device}: {in_use} \n" for index, device in enumerate(devices))
        if args not in (["-j", "link"], ["-j", "link", "show"]):
            raise Rejected(f"Unknown parameter '{' '.join(args)}'.\n")
        links: list[dict[str, Any]] = [
            {
                "ifname": nic.rdma_device,
                "port": nic.rdma_port,
                "state": "ACTIVE" if self._carrier(name) else "DOWN",
                "physical_state": "LINK_UP" if self._carrier(name) else "DISABLED",
                "netdev": name,
            }
            for name, nic in self._kernel.nics.items()
        ]
        if "ib0" in self._kernel.links:
            links.append({"ifname": sysfs.INFINIBAND_DEVICE, "port": 1, "lid": 7, "state": "ACTIVE"})
        return json.dumps([{"ifindex": index, **link} for index, link in enumerate(links)]) + "\n"

    def _ethtool(self, args: list[str]) -> str:
        match args:
            case [option, port, *_] if port not in self._kernel.links:
                if option == "-i":
                    raise Rejected("Cannot get driver information: No such device\n", 71)
                raise Rejected("netlink error: No such device\n", 75)
            case ["-i", port]:
                return self._driver_information(port)
            case ["-S", port]:
                shown = {"rx_bytes": 0, "tx_bytes": 0}
                if port in self._kernel.nics:
                    shown = ethtool_statistics(self._nic(port), self._device.counters(port))
                return "NIC statistics:\n" + "".join(f"     {name}: {n}\n" for name, n in shown.items())
            case ["-a" | "-A" as option, port, *_] if port not in self._kernel.nics:
                raise Rejected("netlink error: Operation not supported\n", 1 if option == "-a" else 76)
            case ["-a", port]:
                rx, tx = (
                    "on" if on else "off" for on in (self._nic(port).rx_pause, self._nic(port).tx_pause)
                )
                return f"Pause parameters for {port}:\nAutonegotiate:\toff\nRX:\t\t{rx}\nTX:\t\t{tx}\n\n"
            case ["-A", port, "rx", "on" | "off" as rx, "tx", "on" | "off" as tx]:
                with self._changing_dcb(port) as nic:
                    nic.set_pause(rx == "on", tx == "on")
                return ""
        raise Rejected("ethtool: bad command line argument(s)\nFor more information run ethtool -h\n")

    def _driver_information(self, port: str) -> str:
        if nic := self._kernel.nics.get(port):
            driver, firmware, bus = nic.card.driver, nic.card.firmware, nic.pci
        elif port == MANAGEMENT:
            driver, firmware, bus = "igb", "1.67, 0x80000faa, 19.5.12", "0000:01:00.0"
        else:
            driver, firmware, bus = "mlx5_core[ib_ipoib]", "20.39.1002 (MT_0000000223)", "0000:81:00.0"
        version = "24.10-1.1.4" if self._ofed and port != MANAGEMENT else KERNEL_RELEASE
        return (
            f"driver: {driver}\nversion: {version}\nfirmware-version: {firmware}\n"
            f"expansion-rom-version: \nbus-info: {bus}\nsupports-statistics: yes\n"
        )

    def _mlnx_qos(self, args: list[str]) -> str:
        options = qos_tools.mlnx_options(args)
        port = options.pop("-i")
        if port not in self._kernel.nics:
            raise Rejected("ETS features are not supported on your system\n")
        if options:
            with self._changing_dcb(port) as nic:
                qos_tools.mlnx_qos_set(nic, options)
        lines = qos_tools.mlnx_qos_show(self._nic(port), every_class="-a" in args)
        return _LLDPAD_WARNING * (self._setup.lldpad is not None) + "".join(f"{line}\n" for line in lines)

    def _dcb(self, args: list[str]) -> str:
        match args:
            case ["-j", "pfc" | "ets" | "app" | "dcbx" as subject, "show", "dev", port]:
                self._need_dcb(port)
                return qos_tools.dcb_show(self._nic(port), subject, ofed=self._ofed)
            case [subject, verb, "dev", port, *rest] if verb != "show":
                self._need_dcb(port)
                try:
                    with self._changing_dcb(port) as nic:
                        qos_tools.dcb_set(nic, subject, verb, rest, ofed=self._ofed)
                except OSError as error:
                    raise Rejected(f"Attribute write: {error.strerror}\n") from None
                return ""
        raise Rejected(f'Object "{args[0] if args else ""}" is unknown\n')

    def _need_dcb(self, port: str) -> None:
        if port not in self._kernel.nics:
            reason = "Operation not supported" if port in self._kernel.links else "No such device"
            raise Rejected(f"Attribute read: {reason}\n")

    def _lldpcli(self, args: list[str]) -> str:
        if args != ["-f", "json0", "show", "neighbors"]:
            raise Rejected(f"[WARN/lldpctl] unknown command from argument 1: `{' '.join(args)}`\n")
        return neighbours_json0(self._device)

    def _systemctl(self, args: list[str]) -> str:
        match args:
            case ["is-enabled" | "enable" | "disable" as verb, unit]:
                installed = f"{UNITS}/{unit}" in self._setup.files
                if verb == "is-enabled":
                    if not installed or unit not in self._setup.enabled_units:
                        raise Rejected(*(("disabled\n", 1) if installed else ("not-found\n", 4)))
                    return "enabled\n"
                self.changing()
                if not installed:
                    raise Rejected(f"Failed to {verb} unit: Unit file {unit} does not exist.\n")
                enabled = self._setup.enabled_units
                (enabled.add if verb == "enable" else enabled.discard)(unit)
                return ""
            case ["daemon-reload"]:
                self.changing()
                return ""
        raise Rejected(f"Unknown command verb '{args[0] if args else ''}'.\n")

    def _pidof(self, args: list[str]) -> str:
        if args != ["lldpad"] or self._setup.lldpad is None:
            raise Rejected("")
        return "812\n"

    def _modprobe(self, args: list[str]) -> str:
        if "-n" not in args:
            self.changing()
        if args[-1] not in _MODULES or args[-1] in self._setup.missing_programs:
            folder = f"/lib/modules/{KERNEL_RELEASE}"
            raise Rejected(f"modprobe: FATAL: Module {args[-1]} not found in directory {folder}\n")
        return ""


def _as_program(tool: Callable[[list[str]], str], args: list[str]) -> Result:
    try:
        return Result(tool(args))
    except Rejected as rejection:
        return Result(stderr=rejection.text, status=rejection.status)
