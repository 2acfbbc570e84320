"""Pings, perftest runs and the support bundle of a Linux host."""

import secrets
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from typing import TypeVar

from drivers.access import Channel
from drivers.diagnostics import Diagnostics, Echo, End, RdmaMeasure, Transcript
from drivers.errors import DeviceError, UnreadableOutput
from drivers.platforms.linux.model import Host
from drivers.platforms.linux.tool_output import parse_bandwidth, parse_latency, parse_ping
from drivers.redaction import redact
from drivers.sections import NOT_INSTALLED, Section, Sections

T = TypeVar("T")

PINGS = 3
LATENCY_READS = 10_000
# For connecting and winding up, on top of a test's own length.
GRACE_SECONDS = 10
TIMED_OUT = 124
_PROGRAMS = {"bandwidth": "ib_read_bw", "latency": "ib_read_lat"}
_HEADER_BYTES = {4: 28, 6: 48}

# perfquery clears counters with -r or -R, and mlnx_tune retunes the host with -p: neither is given.
BUNDLE = """\
run uname -r
run timeout 10 ibv_devinfo -v
run timeout 10 ibstat
run rdma -j link
for path in /sys/class/infiniband/*/ports/*; do
  [ -e "$path" ] || continue
  device=${path%/ports/*}
  run timeout 5 perfquery -x -C "${device##*/}" -P "${path##*/}"
done
for path in /sys/class/net/*/device; do
  [ -e "$path" ] || continue
  [ -e "$path/physfn" ] && continue
  path=${path%/device}
  port=${path##*/}
  for option in -i -a -S; do run ethtool "$option" "$port"; done
  run ethtool "$port"
  run mlnx_qos -i "$port"
done
run timeout 60 mlnx_tune -r"""


class LinuxDiagnostics(Diagnostics):
    def __init__(self, folder: str = "/run") -> None:
        """`folder` holds a test server's process id and output while it runs."""
        self._folder = folder

    def ping(self, source: End, address: str, sizes: Sequence[int], transcript: Transcript) -> list[Echo]:
        own, other = ip_address(source.address), ip_address(address)
        options, headers = f"-n -M do -c {PINGS} -i 0.2 -W 1", _HEADER_BYTES[other.version]
        ends = shlex.join(["-I", str(own), str(other)])
        commands = {size: f"ping {options} -s {size - headers} {ends}" for size in sizes}
        body = "\n".join(f"section {size} {command}" for size, command in commands.items())
        sections = Sections(source.channel, body, title="Ping", patience=2)
        for size, command in commands.items():
            transcript.add(command, *sections[str(size)])
        return [_parsed("ping", sections[str(size)], partial(parse_ping, size=size)) for size in sizes]

    def measure_rdma(
        self, measure: RdmaMeasure, client: End, server: End, seconds: int, transcript: Transcript
    ) -> dict[str, float]:
        program, limit = _PROGRAMS[measure], seconds + GRACE_SECONDS
        length = f"-D {seconds} --report_gbits" if measure == "bandwidth" else f"-n {LATENCY_READS}"
        # -R connects through rdma_cm as storage does, and so takes the host's own RoCE version and ToS.
        # A port of its own keeps the client away from a server that somebody else started.
        options = f"-R -F -p {19_000 + secrets.randbelow(1000)} {length}"
        if ip_address(server.address).version != 4:
            raise UnreadableOutput("RDMA tests need IPv4 addresses.")
        serve = f"timeout {limit + GRACE_SECONDS} {program} {_device_of(server)} {options}"
        read = f"timeout {limit} {program} {_device_of(client)} {options} {ip_address(server.address)}"
        files = f"{self._folder}/dropless-test-{secrets.token_hex(8)}"
        try:
            _start(server.channel, serve, files)
            ran = Sections(client.channel, f"section client {read}", title="Read", patience=3)["client"]
            transcript.add(read, *ran)
        finally:
            served = _stop(server.channel, program, files)
            transcript.add(f"{serve}  # on the other host", served)
        if f"failed to run command '{program}'" in served:
            raise UnreadableOutput(f"{program} is not installed on the other host.")
        return _parsed(program, ran, parse_bandwidth if measure == "bandwidth" else parse_latency)

    def collect(self, channel: Channel, transcript: Transcript) -> list[str]:
        missing = set()
        for command, section in Sections(channel, BUNDLE, title="Collect reports", patience=6).found.items():
            transcript.add(command, *section)
            if section.status == NOT_INSTALLED:
                missing.add(command.split()[2 if command.startswith("timeout") else 0])
        return sorted(missing)


def _device_of(end: End) -> str:
    host = Host.model_validate(end.state.native.get("host", {}))
    devices = host.rdma_of(host.top(end.port)) if end.port in host.links else []
    if not devices:
        raise UnreadableOutput(f"{end.port} on {end.state.hostname or 'the host'} has no RDMA device.")
    return shlex.join(["-d", devices[0].device, "-i", str(devices[0].port)])


def _start(channel: Channel, command: str, files: str) -> None:
    detached = shlex.quote(f"echo $$ > {files}.pid; exec {command} > {files}.log 2>&1")
    # The server does not say when it listens: its output is buffered until it ends.
    body = f"setsid -f sh -c {detached} </dev/null >/dev/null 2>&1\nsleep 1"
    Sections(channel, body, title="Start a test server")


def _stop(channel: Channel, program: str, files: str) -> str:
    """Returns the server's output. The id is checked first, since an ended process's can be reused."""
    body = (
        f'while read -r pid; do grep -aqs {program} "/proc/$pid/cmdline" && kill "$pid"; done < {files}.pid\n'
        f"section log cat {files}.log\n"
        f"rm -f {files}.pid {files}.log"
    )
    with suppress(DeviceError):
        return Sections(channel, body, title="Stop a test server")["log"].text
    return "The host did not answer. The server ends by itself at its time limit."


def _parsed(program: str, section: Section, parser: Callable[[str], T]) -> T:
    if section.status == NOT_INSTALLED:
        raise UnreadableOutput(f"{program} is not installed.")
    if section.status == TIMED_OUT:
        raise UnreadableOutput(f"{program} did not finish in time. Large frames may not be getting through.")
    try:
        return parser(section.text)
    except (ValueError, LookupError):
        said = redact(" ".join(section.text.split())[-200:]) or "(nothing)"
        raise UnreadableOutput(f"{program} gave no result: {said}") from None
