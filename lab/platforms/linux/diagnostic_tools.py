"""ping, perftest and the RDMA report tools. What they measure follows from the lab's cables and settings."""

from collections.abc import Callable
from functools import partial
from getopt import GetoptError, gnu_getopt
from itertools import count

from lab.device import LabDevice
from lab.network import Path
from lab.platforms.linux.kernel import Kernel
from lab.platforms.linux.setup import Setup
from lab.session import Result
from lab.shell import Shell
from lab.shell_machine import Machine, Program
from lab.traffic import STALLED_THROUGHPUT
from lab.wire import PortId

_RULE = "-" * 87 + "\n"
_NOT_CONNECTED = Result(
    stderr="Unable to perform rdma_client function\n Unable to init the socket connection\n", status=1
)
_PAYLOAD_SHARE = 0.92
_LOSSY_SHARE = 0.4
_MICROSECONDS_PER_CABLE = 1.2


class DiagnosticTools:
    """A background process is its /proc/PID/cmdline among the host's volatile files."""

    def __init__(self, device: LabDevice, kernel: Kernel, volatile: dict[str, str], machine: Machine) -> None:
        self._device, self._kernel, self._volatile, self._machine = device, kernel, volatile, machine
        self._network = device.world.network
        self._background = ""

    def programs(self, setup: Setup) -> dict[str, Program]:
        programs: dict[str, Program] = {
            "ping": _with_options("nM:c:i:W:s:I:", self._ping),
            **{
                name: _with_options("RFd:i:p:D:n:", partial(self._perftest, name), "report_gbits")
                for name in ("ib_read_bw", "ib_read_lat")
            },
            "ibv_devinfo": _with_options("v", self._devinfo),
            "ibstat": _with_options("", self._ibstat),
            # An Ethernet port has no subnet management agent to answer it.
            "perfquery": _with_options("xC:P:", lambda *_: Result(stderr="perfquery: failed\n", status=255)),
            "setsid": self._setsid,
            "kill": self._kill,
            "sleep": lambda _: Result(),
        }
        if setup.stack == "ofed":
            programs["mlnx_tune"] = _with_options("r", self._tuning_report)
        return {name: each for name, each in programs.items() if name not in setup.missing_programs}

    def _setsid(self, args: list[str]) -> Result:
        self._machine.changing()
        self._background = next(str(pid) for pid in count(4000) if _process(pid) not in self._volatile)
        Shell(self._machine).run(args[-1].replace("$$", self._background).replace("; exec ", "; "))
        self._background = ""
        return Result()

    def _kill(self, args: list[str]) -> Result:
        self._machine.changing()
        if self._volatile.pop(_process(args[-1]), None) is None:
            return Result(stderr="sh: 1: kill: No such process\n", status=1)
        return Result()

    def _path_to(self, address: str, ports: list[str]) -> Path | None:
        for end, own in self._network.endpoints(self._device.name):
            for path in self._network.routes(end, own) if end.port in ports else ():
                theirs = self._network.view(path[-1].receiver).addresses
                if any(each.cidr.partition("/")[0] == address for each in theirs):
                    return path
        return None

    def _ping(self, options: dict[str, str], names: list[str]) -> Result:
        address, payload, sent = names[-1], int(options.get("-s", 56)), int(options.get("-c", 1))
        size, source = payload + 28, options.get("-I", "")
        ends = [
            end
            for end, own in self._network.endpoints(self._device.name)
            if own.cidr.partition("/")[0] == source
        ]
        if not ends:
            return Result(stderr="ping: bind: Cannot assign requested address\n", status=2)
        opening = f"PING {address} ({address}) from {source} : {payload}({size}) bytes of data.\n"
        totals = f"\n--- {address} ping statistics ---\n{sent} packets transmitted, "
        if size > self._network.view(ends[0]).mtu:
            refusals = "ping: sendmsg: Message too long\n" * sent
            lost = f"0 received, +{sent} errors, 100% packet loss, time 0ms\n\n"
            return Result(opening + refusals + totals + lost, status=1)
        path = self._path_to(address, [end.port for end in ends])
        if path is None or any(self._network.view(end).mtu < size for end in _ports_on(path)):
            return Result(f"{opening}{totals}0 received, 100% packet loss, time 400ms\n\n", status=1)
        time = f"{0.03 * len(path):.3f}"
        replies = "".join(
            f"{payload + 8} bytes from {address}: icmp_seq={number + 1} ttl=64 time={time} ms\n"
            for number in range(sent)
        )
        return Result(
            f"{opening}{replies}{totals}{sent} received, 0% packet loss, time 400ms\n"
            f"rtt min/avg/max/mdev = {time}/{time}/{time}/0.000 ms\n"
        )

    def _perftest(self, program: str, options: dict[str, str], names: list[str]) -> Result:
        ports = [
            port
            for port, nic in self._kernel.nics.items()
            if (nic.rdma_device, str(nic.rdma_port)) == (options.get("-d"), options.get("-i", "1"))
        ]
        if not ports:
            return Result(stderr=f"IB device {options.get('-d')} not found\n", status=1)
        self._machine.changing()
        listening = f"{program} -p {options.get('-p', 18515)}"
        if not names:
            self._volatile[_process(self._background)] = listening
            return Result("* Waiting for client to connect... *\n")
        path = self._path_to(names[0], ports)
        peer = path and self._network.nodes[path[-1].receiver.device]
        processes: dict[str, str] = getattr(peer, "volatile", {})
        server = next((name for name, line in processes.items() if line == listening), None)
        if path is None or server is None:
            return _NOT_CONNECTED
        if program == "ib_read_bw" and self._network.too_small(path):
            # It hangs until `timeout` ends it.
            return Result(status=124)
        del processes[server]
        return Result(self._bandwidth(path, options) if program == "ib_read_bw" else self._latency(path))

    def _bandwidth(self, path: Path, options: dict[str, str]) -> str:
        traffic, ports = self._device.world.traffic, _ports_on(path)
        views = [self._network.view(end) for end in ports]
        gigabits = min(view.speed_mbps for view in views) / 1000 * _PAYLOAD_SHARE * (1 - traffic.load / 2)
        lossless = all(views[-1].storage_priority in view.pfc or view.global_pause for view in views)
        if traffic.bad_cables.intersection(ports) or (traffic.load and not lossless):
            gigabits *= _LOSSY_SHARE
        if traffic.stuck.intersection(ports):
            gigabits *= STALLED_THROUGHPUT
        rate = gigabits * 1e9 / 8 / 65_536
        unit, shown = ("Gb/sec", gigabits) if "--report_gbits" in options else ("MiB/sec", rate / 16)
        return (
            f"{_RULE}                    RDMA_Read BW Test\n{_RULE}"
            f" #bytes     #iterations    BW peak[{unit}]    BW average[{unit}]   MsgRate[Mpps]\n"
            f" 65536      {rate * int(options.get('-D', 1)):.0f}           0.00               {shown:.2f}"
            f"  \t\t   {rate / 1e6:.6f}\n{_RULE}"
        )

    def _latency(self, path: Path) -> str:
        typical = len(path) * _MICROSECONDS_PER_CABLE * (1 + self._device.world.traffic.load)
        figures = "".join(f"{typical * factor:<15.2f}" for factor in (0.95, 2.4, 1, 1.01, 0.04, 1.1, 2))
        return (
            f"{_RULE}                    RDMA_Read Latency Test\n{_RULE}"
            " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]"
            "    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] \n"
            f" 2       10000          {figures}\n{_RULE}"
        )

    def _devinfo(self, *_: object) -> Result:
        blocks = []
        for port, nic in self._kernel.nics.items():
            state = "PORT_ACTIVE (4)" if self._device.link_up(port) else "PORT_DOWN (1)"
            mtu = "4096 (5)" if self._kernel.links[port].mtu >= 4200 else "1024 (3)"
            blocks.append(
                f"hca_id:\t{nic.rdma_device}\n\ttransport:\t\t\tInfiniBand (0)\n"
                f"\tfw_ver:\t\t\t\t{nic.card.firmware.split()[0]}\n\t\tport:\t{nic.rdma_port}\n"
                f"\t\t\tstate:\t\t\t{state}\n\t\t\tactive_mtu:\t\t{mtu}\n\t\t\tlink_layer:\t\tEthernet\n\n"
            )
        return Result("".join(blocks))

    def _ibstat(self, *_: object) -> Result:
        return Result(
            "".join(
                f"CA '{nic.rdma_device}'\n\tFirmware version: {nic.card.firmware.split()[0]}\n"
                f"\tPort {nic.rdma_port}:\n\t\tState: {'Active' if self._device.link_up(port) else 'Down'}\n"
                f"\t\tRate: {nic.card.speed_mbps // 1000}\n\t\tBase lid: 0\n\t\tLink layer: Ethernet\n"
                for port, nic in self._kernel.nics.items()
            )
        )

    def _tuning_report(self, *_: object) -> Result:
        """Its layout is not modelled: the portal keeps this report and reads nothing from it."""
        return Result("".join(f"{nic.pci} {port}\n" for port, nic in self._kernel.nics.items()))


def _process(pid: object) -> str:
    return f"/proc/{pid}/cmdline"


def _ports_on(path: Path) -> list[PortId]:
    return [end for hop in path for end in (hop.sender, hop.receiver)]


def _with_options(short: str, run: Callable[[dict[str, str], list[str]], Result], *long: str) -> Program:
    """Only the options that change nothing are known, so any other is refused."""

    def program(args: list[str]) -> Result:
        try:
            options, names = gnu_getopt(args, short, list(long))
        except GetoptError as error:
            return Result(stderr=f"invalid option -- '{error.opt}'\n", status=2)
        return run(dict(options), names)

    return program
