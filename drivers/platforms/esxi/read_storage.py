"""A host's storage adapters, logins, paths and vSAN membership."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from drivers.platforms.esxi import commands, output
from drivers.platforms.esxi.model import ROUND_ROBIN, Disk, Host, IserAdapter
from drivers.platforms.esxi.output import Row
from drivers.sections import Sections
from lossless.state import RdmaCluster, StorageHealth
from lossless.storage import Login, Storage, StorageProtocol
from lossless.values import UNSUPPORTED, Reading

FIRST = (commands.ISCSI_ADAPTERS, commands.NVME_HOST, commands.NVME_ADAPTERS, commands.VSAN_NETWORK)
VSAN_PRIORITY = 3
_ISCSI = (
    commands.ISCSI_UPLINKS,
    commands.ISCSI_BINDINGS,
    commands.ISCSI_TARGETS,
    commands.ISCSI_CONNECTIONS,
    commands.DISKS,
)
_NVME_PROTOCOLS: dict[str, StorageProtocol] = {"RDMA": "nvme_rdma", "TCP": "nvme_tcp"}
_DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery"
_BY_HAND = "On ESXi, Dropless sets up only iSER and NVMe/RDMA."


class Found(NamedTuple):
    storage: Storage
    health: Reading[StorageHealth]
    vsan: RdmaCluster | None


def follow_up(sections: Sections) -> Iterator[str]:
    """Only what the first replies call for, since every call costs about a second."""
    iscsi = sections[commands.ISCSI_ADAPTERS].text.strip()
    nvme = re.search(r" (?:RDMA|TCP) ", sections[commands.NVME_ADAPTERS].text)
    yield from _ISCSI if iscsi else ()
    yield from map(commands.iscsi_adapter, re.findall(r"^(vmhba[0-9]+) +iser ", iscsi, re.MULTILINE))
    yield from [commands.NVME_CONTROLLERS] if nvme else ()
    yield from [commands.PATHS] if iscsi or nvme else ()
    if sections[commands.VSAN_NETWORK].text.strip():
        yield from (commands.VSAN_CLUSTER, commands.VSAN_OBJECTS)


def rows(sections: Sections, command: str, *labels: str) -> list[Row]:
    """A table's rows or a listing's blocks. Empty if it was not asked for, or with a problem noted."""

    def parse(text: str) -> list[Row]:
        found = output.blocks(text) if re.match(r"\s*\S.*\n +\S.*:", text[:2000]) else output.table(text)
        return [{label: row[label] for label in labels} for row in found]

    return (sections.parse(command, parse) if command in sections.found else None) or []


def iser_adapters(sections: Sections) -> dict[str, str]:
    """By uplink."""
    listed = rows(sections, commands.ISCSI_ADAPTERS, "Adapter", "Driver")
    iser = {row["Adapter"] for row in listed if row["Driver"] == "iser"}
    uplinks = rows(sections, commands.ISCSI_UPLINKS, "Adapter", "Vmnic")
    return {row["Vmnic"]: row["Adapter"] for row in uplinks if row["Adapter"] in iser}


def nvme_adapters(sections: Sections) -> dict[str, str]:
    """The RDMA ones, by uplink."""
    listed = rows(sections, commands.NVME_ADAPTERS, "Adapter", "Transport Type", "Associated Devices")
    return {
        nic: row["Adapter"]
        for row in listed
        if row["Transport Type"] == "RDMA"
        for nic in re.findall(r"vmnic[0-9]+", row["Associated Devices"])
    }


def controllers(sections: Sections) -> Iterator[tuple[str, Row]]:
    """Each controller on a network that serves disks, with its address."""
    labels = ("Name", "Controller Number", "Adapter", "Transport Type", "Is Online")
    for row in rows(sections, commands.NVME_CONTROLLERS, *labels):
        if row["Transport Type"] in _NVME_PROTOCOLS and not row["Name"].startswith(_DISCOVERY):
            yield row["Name"].rpartition("#")[2].rpartition(":")[0].strip("[]"), row


def unbalanced_disks(sections: Sections) -> dict[str, Disk]:
    """The iSCSI and iSER disks that are not on round robin."""
    targets = defaultdict(set)
    for path in rows(sections, commands.PATHS, "Device", "Target Identifier"):
        targets[path["Device"]].update(re.findall(r"^\w+,([^,]+),t,", path["Target Identifier"]))
    return {
        row[""]: Disk(policy=row["Path Selection Policy"], targets=sorted(targets[row[""]]))
        for row in rows(sections, commands.DISKS, "", "Path Selection Policy")
        if targets[row[""]] and row["Path Selection Policy"] != ROUND_ROBIN
    }


def details(host: Host) -> dict[str, str]:
    return {
        **{f"iSER adapter on {nic}": each.iqn for nic, each in host.iser.items()},
        **{f"iSER binding of {vmk}": nic for nic, each in host.iser.items() for vmk in each.bound},
        **{f"NVMe/RDMA adapter on {nic}": "enabled" for nic in host.nvme},
        **{f"Path policy of {name}": disk.policy for name, disk in host.disks.items()},
    }


def read(sections: Sections, host: Host) -> Found:
    """Also fills in the host's storage adapters and disks."""
    problems_before = len(sections.problems)
    bindings = rows(sections, commands.ISCSI_BINDINGS, "Adapter", "Vmknic")
    for nic, adapter in sorted(iser_adapters(sections).items()):
        bound = sorted(each["Vmknic"] for each in bindings if each["Adapter"] == adapter)
        # The list's UID column is often a made-up name such as iscsi.vmhba64.
        iqn = sections.parse(commands.iscsi_adapter(adapter), lambda text: output.fields(text)["Name"])
        host.iser[nic] = IserAdapter(iqn=iqn or "", bound=bound)
    host.nvme, host.disks = sorted(nvme_adapters(sections)), unbalanced_disks(sections)
    logins = sorted(
        {*_iscsi_logins(sections), *_nvme_logins(sections)}, key=lambda each: (each.address, each.live)
    )
    vsan = _vsan(sections, host)
    weak = [*_weak_paths(sections, logins), *(_weak_objects(sections) if vsan else ())]
    understood = len(sections.problems) == problems_before

    can_rdma = any(nic.transport == "roce_v2" for nic in host.nics.values())
    unavailable: dict[StorageProtocol, str] = {"iscsi": _BY_HAND, "nvme_tcp": _BY_HAND}
    if not can_rdma:
        unavailable["iser"] = unavailable["nvme_rdma"] = "The host has no RoCE v2 adapter."
    storage = Storage(
        protocols=("nvme_rdma", "iser") if can_rdma else (),
        unavailable=unavailable,
        nqn=sections.parse(commands.NVME_HOST, lambda text: output.fields(text)["Host NQN"]),
        iqn=_initiator(sections, host) if understood else None,
        logins=tuple(logins) if understood else None,
        details=details(host),
    )
    health = StorageHealth(healthy=not weak, detail="; ".join(weak)[:500])
    return Found(storage, (health if logins or vsan else UNSUPPORTED) if understood else None, vsan)


def _initiator(sections: Sections, host: Host) -> str | None:
    """Each iSER adapter is named when it is made, but a target has to know the host before that.

    So a host without one is known by the name that Dropless will give to all of its adapters.
    """
    if in_use := [each.iqn for each in host.iser.values() if each.bound]:
        return in_use[0]
    name = sections.parse(
        commands.HOSTNAME, lambda text: output.fields(text)["Fully Qualified Domain Name"].lower()
    )
    # Hosts that were never named would all get the same one.
    usable = name and re.fullmatch(r"[a-z0-9.-]+", name) and not name.startswith("localhost")
    return f"iqn.1998-01.com.vmware:{name}" if usable else None


def _iscsi_logins(sections: Sections) -> Iterator[Login]:
    iser = set(iser_adapters(sections).values())
    connections = rows(sections, commands.ISCSI_CONNECTIONS, "Adapter", "ConnectionAddress", "State")
    live: dict[tuple[bool, str], bool] = defaultdict(bool)
    for row in rows(sections, commands.ISCSI_TARGETS, "Adapter", "IP"):
        live[row["Adapter"] in iser, row["IP"]] |= False
    for row in connections:
        live[row["Adapter"] in iser, row["ConnectionAddress"]] |= row["State"] == "logged_in"
    for (over_rdma, address), works in live.items():
        yield Login(protocol="iser" if over_rdma else "iscsi", address=address, live=works)


def _nvme_logins(sections: Sections) -> Iterator[Login]:
    for address, row in controllers(sections):
        yield Login(
            protocol=_NVME_PROTOCOLS[row["Transport Type"]], address=address, live=row["Is Online"] == "true"
        )


def _weak_paths(sections: Sections, logins: Sequence[Login]) -> Iterator[str]:
    adapters = {row["Adapter"] for row in rows(sections, commands.ISCSI_ADAPTERS, "Adapter")}
    adapters |= {row["Adapter"] for _, row in controllers(sections)}
    disks: Mapping[str, list[bool]] = defaultdict(list)
    for path in rows(sections, commands.PATHS, "Adapter", "Device", "State"):
        if path["Adapter"] in adapters:
            disks[path["Device"]].append(path["State"].startswith(("active", "standby")))
    for name, paths in sorted(disks.items()):
        if len(paths) < 2 or not all(paths):
            yield f"{name}: {sum(paths)} of {len(paths)} paths working"
    yield from (f"no login to {each.address}" for each in logins if not each.live)


def _weak_objects(sections: Sections) -> Iterator[str]:
    for row in rows(sections, commands.VSAN_OBJECTS, "Health Status", "Number Of Objects"):
        if row["Health Status"] != "healthy" and row["Number Of Objects"] != "0":
            yield f"{row['Number Of Objects']} vSAN objects are {row['Health Status']}"


def _vsan(sections: Sections, host: Host) -> RdmaCluster | None:
    tagged = rows(sections, commands.VSAN_NETWORK, "VmkNic Name", "Traffic Type")
    vmks = host.vmks.keys() & {row["VmkNic Name"] for row in tagged if "vsan" in row["Traffic Type"]}
    if not vmks or "not enabled" in sections[commands.VSAN_CLUSTER].text:
        return None
    cluster = sections.parse(commands.VSAN_CLUSTER, lambda text: output.fields(text)["Sub-Cluster UUID"])
    ports = tuple(sorted({nic for vmk in vmks for nic in host.uplinks_of(vmk)}))
    return RdmaCluster(product="vSAN", id=cluster, priority=VSAN_PRIORITY, ports=ports) if cluster else None
