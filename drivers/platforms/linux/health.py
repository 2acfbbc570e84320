"""Judges the host's NVMe over Fabrics and iSCSI paths."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from drivers.sections import NOT_INSTALLED, Sections
from lossless.state import StorageHealth
from lossless.values import UNSUPPORTED, Reading

MULTIPATH = "timeout 10 multipath -ll"
DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery"
_MAP = re.compile(r"(\S.{0,300}?) dm-[0-9]+ ")
_PATH = re.compile(r"[|` ]+- +[0-9#]+:[0-9#]+:[0-9#]+:[0-9#]+ +\S+ +\S+ +(.*)")

# For each subsystem or volume, whether each of its paths works.
Paths = dict[str, list[bool]]


def storage_health(sections: Sections, sysfs: Mapping[str, str]) -> Reading[StorageHealth]:
    """Healthy when everything attached has at least two paths and all of them work."""
    paths = _nvme_paths(sysfs)
    sessions = [state for path, state in sysfs.items() if path.startswith("/sys/class/iscsi_session/")]
    if sessions:
        maps = (
            {} if sections[MULTIPATH].status == NOT_INSTALLED else sections.parse(MULTIPATH, parse_multipath)
        )
        if maps is None:
            return None
        paths |= {"iSCSI sessions": [state == "LOGGED_IN" for state in sessions], **maps}
        if not maps:
            return StorageHealth(healthy=False, detail="No multipath volume uses the iSCSI sessions.")
    if not paths:
        return UNSUPPORTED
    weak = {name: each for name, each in sorted(paths.items()) if len(each) < 2 or not all(each)}
    detail = "; ".join(f"{name}: {sum(each)} of {len(each)} paths working" for name, each in weak.items())
    return StorageHealth(healthy=not weak, detail=detail[:500])


def parse_multipath(text: str) -> Paths:
    maps: Paths = {}
    current: list[bool] = []
    for line in text.splitlines():
        if path := _PATH.fullmatch(line):
            # A "ghost" is an array's standby controller, which is as it should be.
            current.append(path[1].split() in (["active", ready, "running"] for ready in ("ready", "ghost")))
        elif named := _MAP.match(line):
            current = maps.setdefault(" ".join(named[1].split()), [])
    return maps


def fabrics_controllers(sysfs: Mapping[str, str]) -> Iterator[str]:
    """The folder of each NVMe controller that does I/O over RDMA or TCP."""
    for path, transport in sysfs.items():
        folder = path.removesuffix("/transport")
        if path.startswith("/sys/class/nvme/") and folder != path and transport in ("rdma", "tcp"):
            name, kind = (sysfs.get(f"{folder}/{each}") for each in ("subsysnqn", "cntrltype"))
            if name != DISCOVERY and kind != "discovery":
                yield folder


def _nvme_paths(sysfs: Mapping[str, str]) -> Paths:
    paths = defaultdict(list)
    for folder in fabrics_controllers(sysfs):
        paths[sysfs.get(f"{folder}/subsysnqn", folder)].append(sysfs.get(f"{folder}/state") == "live")
    return dict(paths)
