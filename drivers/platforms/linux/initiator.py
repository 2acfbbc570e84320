"""Reads the host's storage side: its names, the protocols that it can use, and its logins."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from ipaddress import ip_address

from pydantic import BaseModel

from drivers.platforms.linux import login_boot, stornext
from drivers.platforms.linux.health import fabrics_controllers
from drivers.platforms.linux.model import Host, Saved
from drivers.platforms.linux.storage_commands import MODULES
from drivers.sections import NOT_INSTALLED, Sections
from lossless.storage import RDMA_PROTOCOLS, Login, Storage, StorageProtocol, is_nvme

SESSIONS = "iscsiadm -m session"
_NQN_FILE, _IQN_FILE = "/etc/nvme/hostnqn", "/etc/iscsi/initiatorname.iscsi"
_NATIVE_MULTIPATH = "/sys/module/nvme_core/parameters/multipath"
_NO_SESSIONS = 21
_NO_REGIONS = "MR pool sized"

# Node records and connection files can hold secrets, so only chosen lines, or their names, are fetched.
SCRIPT = f"""\
section initiator grep -Hs . {_NQN_FILE} {_IQN_FILE} {_NATIVE_MULTIPATH} /sys/class/nvme/*/address \\
  /sys/class/nvme/*/ctrl_loss_tmo /sys/class/nvme-subsystem/*/subsysnqn /sys/class/nvme-subsystem/*/iopolicy
run nvme version
run iscsiadm --version
run multipath -h
section regions journalctl -k -q -p err -n 1 -o cat -g '{_NO_REGIONS}'
for module in {" ".join(MODULES.values())}; do run modprobe -n "$module"; done
[ -d /sys/class/iscsi_session ] && run {SESSIONS}
section nodes grep -rHsE '^(node.startup|node.conn.0..address|iface.transport_name) = ' \\
  /etc/iscsi/nodes /var/lib/iscsi/nodes
run systemctl is-enabled iscsi.service
section nvme-at-boot grep -rlsE '^[^#]*(traddr|-a [0-9]|nvme connect)' /etc/nvme /etc/stas /etc/rc.local \\
  /etc/systemd/system
{stornext.SCRIPT}"""

_SESSION = re.compile(r"(\w+): \[([0-9]+)\] \[?([^\s\]]+)\]?:[0-9]+,-?[0-9]+ \S.*")
_NODE_LINE = re.compile(r"^(/\S+):((?:node|iface)\.\S+) = (\S+)", re.MULTILINE)
_TRADDR = re.compile(r"traddr=([^,%\s]+)")
_IQN = re.compile(r"^InitiatorName=(\S+)", re.MULTILINE)

Path = tuple[StorageProtocol, str]


class Initiator(BaseModel):
    """What a plan needs beyond `Storage`."""

    native_multipath: bool = False
    multipath_tools: bool = False
    # open-iscsi's records, as the protocol of each address.
    nodes: dict[str, StorageProtocol] = {}
    # The addresses that it logs in to at boot.
    automatic: list[str] = []
    cvpaths: stornext.Cvpaths | None = None


def policy_label(address: str) -> str:
    return f"Multipath policy for {address}"


def timeout_label(address: str) -> str:
    return f"Seconds that {address} is retried"


def restores(saved: Saved, protocol: str, address: str) -> bool:
    files = saved.logins.get(login_boot.name_of(protocol, address))
    return bool(files and files.script and files.unit and files.enabled)


def read(sections: Sections, sysfs: Mapping[str, str], host: Host, saved: Saved) -> tuple[Storage, Initiator]:
    files = {**sysfs, **sections.files("initiator")}
    nqn, named = files.get(_NQN_FILE, "").partition("\n")[0], _IQN.search(files.get(_IQN_FILE, ""))
    iqn = named[1] if named else ""
    reasons = {each: _obstacle(sections, host, each, nqn if is_nvme(each) else iqn) for each in MODULES}
    nodes, cvpaths = _nodes(sections["nodes"].text), stornext.read(sections)
    starts = sections["systemctl is-enabled iscsi.service"].status == 0
    automatic = [path for path, at_boot in sorted(nodes.items()) if at_boot and starts]
    controllers = list(_controllers(files))
    logins = _logins(sections, files, controllers)
    storage = Storage(
        protocols=tuple(each for each, reason in reasons.items() if not reason),
        unavailable={each: reason for each, reason in reasons.items() if reason},
        nqn=nqn or None,
        iqn=iqn or None,
        logins=None
        if logins is None
        else tuple(
            Login(
                protocol=path[0],
                address=path[1],
                live=all(live),
                survives_reboot=_survives(sections, saved, automatic, path),
            )
            for path, live in sorted(logins.items())
        ),
        ran_out_of_regions=sections["regions"].status == 0 and _NO_REGIONS in sections["regions"].text,
        details=_tuning(files, controllers) | stornext.details(cvpaths),
    )
    return storage, Initiator(
        native_multipath=files.get(_NATIVE_MULTIPATH) == "Y",
        multipath_tools=sections["multipath -h"].status != NOT_INSTALLED,
        nodes={address: protocol for protocol, address in nodes},
        automatic=[address for _, address in automatic],
        cvpaths=cvpaths,
    )


def _obstacle(sections: Sections, host: Host, protocol: StorageProtocol, name: str) -> str | None:
    tool, package = (
        ("nvme version", "nvme-cli") if is_nvme(protocol) else ("iscsiadm --version", "open-iscsi")
    )
    if sections[tool].status:
        return f"Install {package} on the host."
    if protocol in RDMA_PROTOCOLS and host.rdma == []:
        return "The host has no RDMA adapter."
    if sections[f"modprobe -n {MODULES[protocol]}"].status:
        return f"The host's kernel has no {MODULES[protocol]} module."
    if name:
        return None
    # Not a step: the target's commands hold the name, so it must exist before they can be previewed.
    if is_nvme(protocol):
        return f"The host has no NQN. Run `nvme gen-hostnqn > {_NQN_FILE}` on it, then read it again."
    return f"The host has no IQN. Run `echo InitiatorName=$(iscsi-iname) > {_IQN_FILE}` on it, then read it again."


def _canonical(address: str) -> str:
    try:
        return str(ip_address(address))
    except ValueError:
        return address


def _controllers(files: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    for folder in fabrics_controllers(files):
        if address := _TRADDR.match(files.get(f"{folder}/address", "")):
            protocol: StorageProtocol = "nvme_rdma" if files[f"{folder}/transport"] == "rdma" else "nvme_tcp"
            yield folder, (protocol, _canonical(address[1]))


def _scsi_path(transport: str, address: str) -> Path:
    return "iser" if transport == "iser" else "iscsi", _canonical(address)


def parse_sessions(text: str) -> dict[int, Path]:
    found = [_SESSION.fullmatch(line) for line in text.splitlines() if not line.startswith("iscsiadm: ")]
    if not found or not all(found):
        raise ValueError(text)
    return {int(each[2]): _scsi_path(each[1], each[3]) for each in found if each}


def _logins(
    sections: Sections, files: Mapping[str, str], controllers: list[tuple[str, Path]]
) -> dict[Path, list[bool]] | None:
    """Whether each connection to a portal is live. One portal may serve several subsystems."""
    absent = sections[SESSIONS].status in (_NO_SESSIONS, NOT_INSTALLED)
    sessions = {} if absent else sections.parse(SESSIONS, parse_sessions)
    if sessions is None:
        return None
    logins = defaultdict(list)
    for folder, path in controllers:
        logins[path].append(files.get(f"{folder}/state") == "live")
    for number, path in sessions.items():
        logins[path].append(files.get(f"/sys/class/iscsi_session/session{number}/state") == "LOGGED_IN")
    return logins


def _nodes(text: str) -> dict[Path, bool]:
    """Whether each of open-iscsi's records logs in at boot."""
    records: dict[str, dict[str, str]] = defaultdict(dict)
    for file, key, value in _NODE_LINE.findall(text):
        records[file][key] = value
    return {
        _scsi_path(record.get("iface.transport_name", ""), address): record.get("node.startup") != "manual"
        for record in records.values()
        if (address := record.get("node.conn[0].address"))
    }


def _survives(sections: Sections, saved: Saved, automatic: list[Path], path: Path) -> bool | None:
    if restores(saved, *path):
        return True
    files = saved.logins.get(login_boot.name_of(*path))
    if files and files.foreign:
        return None
    if not is_nvme(path[0]):
        return path in automatic
    # What `nvme connect-all` would bring back depends on the target's answer at the time.
    return None if sections["nvme-at-boot"].text.strip() else False


def _tuning(files: Mapping[str, str], controllers: list[tuple[str, Path]]) -> dict[str, str]:
    policies = {
        files.get(path.replace("/iopolicy", "/subsysnqn")): text
        for path, text in files.items()
        if path.endswith("/iopolicy")
    }
    details = {}
    for folder, (_, address) in controllers:
        if policy := policies.get(files.get(f"{folder}/subsysnqn")):
            details[policy_label(address)] = policy
        if timeout := files.get(f"{folder}/ctrl_loss_tmo"):
            details[timeout_label(address)] = timeout
    return details
