"""nvme-cli 2, iscsiadm and multipath, as far as attaching uses them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from getopt import GetoptError, getopt

from lab.faults import Rejected
from lab.platforms.linux.initiator import ISCSI_TRANSPORTS, NODES, NVME_TRANSPORTS, Initiator
from lab.shell_machine import Machine
from lab.storage import Login, LoginError, StorageProtocol

_FABRICS_ERRORS = {
    "unreachable": "Connection timed out",
    "refused": "Connection refused",
    "unknown_name": "Input/output error",
    "denied": "Input/output error",
}
_NO_RECORDS = ("iscsiadm: No records found\n", 21)


def _options(args: list[str], short: str, long: list[str], status: int) -> dict[str, str]:
    try:
        options, rest = getopt(args, short, long)
    except GetoptError as error:
        raise Rejected(f"unrecognized option '{error.opt}'\n", status) from None
    if rest:
        raise Rejected(f"unrecognized option '{rest[0]}'\n", status)
    return dict(options)


def _fabrics_error(reason: str) -> Rejected:
    return Rejected(f"Failed to write to /dev/nvme-fabrics: {reason}\n")


@contextmanager
def _through_fabrics() -> Iterator[None]:
    try:
        yield
    except LoginError as error:
        raise _fabrics_error(_FABRICS_ERRORS[error.reason]) from None


class NvmeCli:
    def __init__(self, initiator: Initiator, machine: Machine) -> None:
        self._initiator, self._machine = initiator, machine

    def __call__(self, args: list[str]) -> str:
        verb, *rest = args or [""]
        options = _options(rest, "t:a:s:w:n:d:", ["nr-io-queues=", "ctrl-loss-tmo="], 1)
        match verb:
            case "version":
                return "nvme version 2.8 (git 2.8)\nlibnvme version 1.8 (git 1.8)\n"
            case "discover":
                return self._discover(self._login(options))
            case "connect" if "-n" in options:
                return self._connect(self._login(options), int(options.get("--nr-io-queues", 0)))
            case "disconnect" if "-d" in options:
                return self._disconnect(options["-d"])
        raise Rejected(f"ERROR: Invalid sub-command '{verb}'\n")

    def _login(self, options: dict[str, str]) -> Login:
        if options.get("-t") not in ("rdma", "tcp") or "-a" not in options:
            raise _fabrics_error("Invalid argument")
        if options.get("-s", "4420") != "4420":
            raise _fabrics_error("Connection refused")
        timeout = int(options.get("--ctrl-loss-tmo", 600))
        return Login(
            protocol="nvme_rdma" if options["-t"] == "rdma" else "nvme_tcp",
            initiator=self._initiator.nqn or "",
            address=options["-a"],
            name=options.get("-n", ""),
            source=options.get("-w"),
            loss_timeout_seconds=None if timeout < 0 else timeout,
        )

    def _discover(self, login: Login) -> str:
        with _through_fabrics():
            portals = self._initiator.storage.discover(self._initiator.host, login)
        return f"\nDiscovery Log Number of Records {len(portals)}, Generation counter 2\n" + "".join(
            f"=====Discovery Log Entry {index}======\ntrtype:  {NVME_TRANSPORTS[login.protocol]}\n"
            f"adrfam:  ipv{6 if ':' in portal.address else 4}\nsubtype: nvme subsystem\n"
            f"treq:    not specified\nportid:  {index + 1}\ntrsvcid: 4420\n"
            f"subnqn:  {portal.name}\ntraddr:  {portal.address}\neflags:  none\n"
            for index, portal in enumerate(portals)
        )

    def _connect(self, login: Login, queues: int) -> str:
        initiator = self._initiator
        self._machine.changing()
        held = initiator.numbered(NVME_TRANSPORTS).values()
        if any(replace(each, loss_timeout_seconds=login.loss_timeout_seconds) == login for each in held):
            raise Rejected("already connected\n")
        if login.protocol == "nvme_rdma" and (queues or initiator.cpus) > initiator.queue_limit:
            queue = initiator.queue_limit + 1
            initiator.kernel_log.append(f"nvme nvme0: failed to initialize MR pool sized 128 for QID {queue}")
            raise _fabrics_error("Cannot allocate memory")
        with _through_fabrics():
            initiator.connect(login)
        return ""

    def _disconnect(self, device: str) -> str:
        self._machine.changing()
        for number, login in self._initiator.numbered(NVME_TRANSPORTS).items():
            if device == f"nvme{number}":
                self._initiator.storage.disconnect(self._initiator.host, login)
                return ""
        raise Rejected(f"Did not find device {device}\n")


class Iscsiadm:
    """Node records are files, laid out as open-iscsi does for a portal whose group tag was not given."""

    def __init__(self, initiator: Initiator, machine: Machine) -> None:
        self._initiator, self._machine = initiator, machine

    def __call__(self, args: list[str]) -> str:
        options = _options(args, "m:t:p:I:T:o:n:v:", ["version", "login", "logout"], 7)
        if "--version" in options:
            return "iscsiadm version 2.1.9\n"
        if options.get("-m") == "session":
            return self._sessions()
        protocol: StorageProtocol = "iser" if options.get("-I") == "iser" else "iscsi"
        address = options.get("-p", "").removesuffix(":3260").strip("[]")
        login = Login(
            protocol=protocol,
            initiator=self._initiator.iqn or "",
            address=address,
            name=options.get("-T", ""),
        )
        match options.get("-m"), options.get("-o"):
            case "discovery", "nonpersistent":
                return self._discover(login)
            case "node", "new" if login.name:
                self._store(login, "manual")
                return (
                    f"New iSCSI node [{ISCSI_TRANSPORTS[protocol]}: {address},3260,-1 {login.name}] added\n"
                )
            case "node", _:
                self._machine.changing()
                return "".join(self._on_record(each, options) for each in self._records(login))
        raise Rejected("Try `iscsiadm --help' for more information.\n", 7)

    def _sessions(self) -> str:
        if not (sessions := self._initiator.sessions()):
            raise Rejected("iscsiadm: No active sessions.\n", 21)
        return "".join(
            f"{ISCSI_TRANSPORTS[login.protocol]}: [{number}] {_portal(login.address)},1 {login.name} (non-flash)\n"
            for number, login in sessions.items()
        )

    def _discover(self, login: Login) -> str:
        try:
            portals = self._initiator.storage.discover(self._initiator.host, login)
        except LoginError:
            raise Rejected(f"iscsiadm: cannot make connection to {login.address}\n", 4) from None
        if not portals:
            raise Rejected("iscsiadm: No portals found\n", 21)
        return "".join(f"{_portal(portal.address)},1 {portal.name}\n" for portal in portals)

    def _records(self, wanted: Login) -> list[Login]:
        path = re.compile(f"{NODES}/([^/]+)/{re.escape(wanted.address)},3260")
        transport = f"iface.transport_name = {ISCSI_TRANSPORTS[wanted.protocol]}\n"
        records = [
            replace(wanted, name=found[1])
            for each, text in self._machine.files.items()
            if (found := path.fullmatch(each)) and transport in text and wanted.name in ("", found[1])
        ]
        if not records:
            raise Rejected(*_NO_RECORDS)
        return records

    def _on_record(self, login: Login, options: dict[str, str]) -> str:
        initiator = self._initiator
        held = login in initiator.sessions().values()
        record = (
            f"[iface: {options.get('-I', 'default')}, target: {login.name}, portal: {login.address},3260]"
        )
        self._machine.changing()
        if "--login" in options:
            if held:
                raise Rejected("iscsiadm: default: 1 session requested, but 1 already present.\n", 15)
            try:
                initiator.connect(login)
            except LoginError as error:
                status = 24 if error.reason == "denied" else 8
                raise Rejected(f"iscsiadm: Could not login to {record}.\n", status) from None
            return f"Login to {record} successful.\n"
        if "--logout" in options:
            if not held:
                raise Rejected("iscsiadm: No matching sessions found\n", 21)
            initiator.storage.disconnect(initiator.host, login)
        elif options.get("-o") == "delete":
            if held:
                raise Rejected(
                    f"iscsiadm: This command will remove the record {record}, but a session is using it.\n",
                    15,
                )
            self._machine.remove(_record_path(login))
        elif (options.get("-o"), options.get("-n")) == ("update", "node.startup"):
            self._store(login, options["-v"])
        else:
            raise Rejected("iscsiadm: operation is not supported.\n", 7)
        return ""

    def _store(self, login: Login, startup: str) -> None:
        self._machine.changing()
        self._machine.store(
            _record_path(login),
            f"node.name = {login.name}\nnode.startup = {startup}\n"
            f"iface.transport_name = {ISCSI_TRANSPORTS[login.protocol]}\n"
            f"node.session.auth.authmethod = None\nnode.conn[0].address = {login.address}\n",
        )


def journalctl(initiator: Initiator, args: list[str]) -> str:
    """The latest kernel message that holds a text. Like the real one, it exits with 1 if none does."""
    wanted = _options(args, "kqn:o:p:g:", [], 1).get("-g", "")
    found = [line for line in initiator.kernel_log if wanted in line]
    if not found:
        raise Rejected("")
    return f"{found[-1]}\n"


def multipath(initiator: Initiator, args: list[str]) -> str:
    """One map for each volume that the iSCSI sessions reach. A failed path is listed under them all."""
    if args == ["-h"]:
        return "multipath-tools v0.9.4 (12/19, 2022)\n"
    portals = {
        n: initiator.storage.portal_of(initiator.host, each) for n, each in initiator.sessions().items()
    }
    volumes = {n: portal.volumes_for(initiator.iqn or "") or () for n, portal in portals.items() if portal}
    lines = []
    for lun, volume in enumerate(sorted({name for names in volumes.values() for name in names})):
        lines.append(f"{volume} dm-{lun} LAB,volume")
        for number, portal in portals.items():
            if not portal or volume in volumes[number]:
                state = "active ready running" if portal else "failed faulty running"
                lines.append(f"  |- {number}:0:0:{lun} sd{chr(97 + number % 26)} 8:{16 * number} {state}")
    return "".join(f"{line}\n" for line in lines)


def _portal(address: str) -> str:
    return f"[{address}]:3260" if ":" in address else f"{address}:3260"


def _record_path(login: Login) -> str:
    return f"{NODES}/{login.name}/{login.address},3260"
