"""From a report to a vendor-neutral state."""

import re
from typing import Literal

from drivers.platforms.windows import atc, queries
from drivers.platforms.windows.host import (
    TECHNOLOGY,
    TECHNOLOGY_VALUES,
    WINOF_DRIVER,
    Host,
    Nic,
    TrafficClass,
    foremost,
    lasting,
)
from drivers.platforms.windows.queries import AdapterRow, QosRow
from drivers.platforms.windows.read_host import bound_to, by_name, read_host
from drivers.platforms.windows.read_storage import read_storage
from drivers.platforms.windows.report import Report
from drivers.platforms.windows.settings import DCB_FIELDS, Dcb, addresses_of, configured, dcb, in_force
from lossless.state import Adapter, Port, RdmaTransport, State, StorageHealth
from lossless.values import UNSUPPORTED, Reading

ATC = "Network ATC"
LBFO = "NIC Teaming (LBFO)"
DEVICE_WIDE = (*DCB_FIELDS, "rdma_priority", "cluster_priority")

_FINISHED_JOBS = ("Completed", "Terminated", "Killed", "Exception")


def read_state(report: Report, *, reached_at: str = "") -> State:
    """`reached_at` is the address that the portal's own connection goes to."""
    report.require_permission(queries.ESSENTIAL)
    host = read_host(report)
    rows = by_name(report.rows(queries.ADAPTERS))
    system, computer, bios = (
        report.first(queries.SYSTEM),
        report.first(queries.COMPUTER),
        report.first(queries.BIOS),
    )
    if any(
        len({each.priority for each in foremost(host.policies or (), kind)}) > 1
        for kind in ("smb_direct", "cluster")
    ):
        report.note(
            queries.POLICIES, "policies of equal precedence give the same traffic different priorities"
        )
    storage, initiator = read_storage(report)
    details = storage.details | atc.statuses(host, report)
    if host.turned_off:
        details["SMB Direct"] = f"off, because these are: {', '.join(host.turned_off)}"
    return State(
        platform="windows",
        role="host",
        hostname=computer.hostname if computer else None,
        model=f"{computer.manufacturer} {computer.model}".strip() or None if computer else None,
        version=system and f"{system.caption.removeprefix('Microsoft ').strip()} {system.version}",
        serial=bios.serial_number.strip() or None if bios else None,
        adapters=_adapters(host, rows, report),
        ports=_ports(host, rows, report, reached_at),
        device_wide=DEVICE_WIDE,
        saved_known=host.policies is not None,
        storage_health=_storage_health(report),
        storage=storage.replace(details=details),
        native={"host": host.model_dump(mode="json"), "initiator": initiator.model_dump(mode="json")},
        problems=report.problems,
    )


def _ports(host: Host, rows: dict[str, AdapterRow], report: Report, reached_at: str) -> tuple[Port, ...]:
    running = in_force(host, _observed(host, rows, report))
    stored = configured(host)
    saved = configured(host.replace(policies=host.policies and lasting(host.policies)))
    managing = {row.interface_index for row in report.rows(queries.DEFAULT_ROUTES) or ()}
    managing |= {
        row.interface_index for row in report.rows(queries.ADDRESSES) or () if str(row.address) == reached_at
    }
    carrying = {
        port
        for name, nic in host.nics.items()
        if nic.index in managing
        for port in (name, *host.beneath(name))
    }
    owners = dict.fromkeys(bound_to(report, "ms_implat"), LBFO)
    owners |= {name: ATC for intent in host.intents for name in intent.adapters}
    ports = []
    for name, nic in host.nics.items():
        row = rows[name]
        ports.append(
            Port(
                name=name,
                kind=_kind(nic, row),
                aliases=(nic.vnic.name,) if nic.vnic and nic.vnic.name != name else (),
                description=row.interface_description,
                mac=":".join(re.findall("[0-9a-f]{2}", row.mac_address.lower())) or None,
                enabled=_is_up(row.interface_admin_status),
                link_up=_is_up(row.interface_operational_status),
                speed_mbps=row.receive_link_speed // 10**6 or None,
                adapter=None if nic.vnic else _card(nic),
                members=nic.vnic.members if nic.vnic else (),
                carries_management=name in carrying,
                owner=next((owners[each] for each in host.beneath(name) if each in owners), None),
                addresses=addresses_of(nic, running[name]),
                in_force=running[name],
                configured=None if stored[name] == running[name] else stored[name],
                saved=None if saved[name] == stored[name] else saved[name],
            )
        )
    return tuple(ports)


def _kind(nic: Nic, row: AdapterRow) -> Literal["vnic", "infiniband", "physical"]:
    return "vnic" if nic.vnic else "infiniband" if row.ndis_physical_medium == "Infiniband" else "physical"


def _is_up(status: str | None) -> bool | None:
    return None if status is None else status == "Up"


def _observed(host: Host, rows: dict[str, AdapterRow], report: Report) -> dict[str, Dcb]:
    told = in_force(host, {})
    observed = {}
    for name, row in by_name(report.rows(queries.QOS)).items():
        nic = host.nics.get(name)
        if nic is None or not nic.runs_qos:
            continue
        if rows[name].interface_operational_status != "Up":
            # Nobody can say what a willing port will be told once it has a link.
            observed[name] = dict.fromkeys(DCB_FIELDS) if told[name].willing else {}
            continue
        if nic.store is None:
            report.note(queries.ADAPTER_FLOW_CONTROL, f"the DCB settings of {name} are incomplete")
        seen = _operational(row)
        if None in seen.values():
            report.note(queries.QOS, f"{name} does not say what it runs")
        # A willing bit that was set on the adapter reads the same as one that never was.
        elif nic.store and nic.store.willing and told[name].replace(**seen) != told[name]:
            seen["willing"] = True
        observed[name] = seen
    return observed


def _operational(row: QosRow) -> Dcb:
    pfc = [priority for priority, paused in enumerate(row.paused) if paused and row.has_pfc is not False]
    numbers = [] if row.has_classes is False else sorted(set(row.class_of))
    complete = len(row.class_of) == 8 and max(row.class_of) < min(len(row.percents), len(row.algorithms))
    classes = [
        TrafficClass(
            name="",
            priorities=tuple(priority for priority in range(8) if row.class_of[priority] == number),
            percent=row.percents[number],
            algorithm="ETS" if row.algorithms[number] == "ETS" else "Strict",
        )
        for number in (numbers if complete else ())
    ]
    seen = dcb(pfc, classes)
    if not complete and row.has_classes is not False:
        seen = {**dict.fromkeys(DCB_FIELDS), "pfc_priorities": seen["pfc_priorities"]}
    if len(row.paused) != 8 and row.has_pfc is not False:
        seen["pfc_priorities"] = None
    return seen


def _card(nic: Nic) -> str:
    return f"PCI {nic.pci_function.partition('.')[0]}" if nic.pci_function else nic.name


def _adapters(host: Host, rows: dict[str, AdapterRow], report: Report) -> tuple[Adapter, ...]:
    firmware = {
        row.name: row.registry_value[0] for row in report.rows(queries.FIRMWARE) or () if row.registry_value
    }
    cards: dict[str, Adapter] = {}
    for name, nic in host.nics.items():
        if not nic.vnic and _card(nic) not in cards:
            cards[_card(nic)] = Adapter(
                name=_card(nic),
                model=re.sub(r" #\d+$", "", rows[name].interface_description),
                driver=nic.driver or None,
                driver_version=rows[name].driver_version_string,
                firmware=firmware.get(name),
                transports=_transports(nic, rows[name]),
            )
    return tuple(cards.values())


def _transports(nic: Nic, row: AdapterRow) -> tuple[RdmaTransport, ...] | None:
    if nic.rdma == UNSUPPORTED:
        return ()
    if keyword := nic.keyword(TECHNOLOGY):
        return tuple(name for value, name in TECHNOLOGY_VALUES.items() if value in keyword.choices) or None
    if nic.driver == "mlx5.sys" or (nic.driver == WINOF_DRIVER and " Pro " in row.interface_description):
        return ("roce_v1", "roce_v2")
    return (nic.fixed_transport,) if nic.fixed_transport else None


def _storage_health(report: Report) -> Reading[StorageHealth]:
    services = report.rows(queries.SERVICES)
    if services is None:
        return None
    if not atc.is_clustered(report):
        return UNSUPPORTED
    if by_name(services)["ClusSvc"].status != "Running":
        return StorageHealth(healthy=False, detail="The cluster service is not running.")
    nodes, disks, jobs = report.rows(queries.NODES), report.rows(queries.DISKS), report.rows(queries.JOBS)
    faults = {
        *(f"Node {node.name} is {node.state.lower()}." for node in nodes or () if node.state != "Up"),
        *(
            f"The health of virtual disk {disk.friendly_name} is {disk.health_status}."
            for disk in disks or ()
            if disk.health_status != "Healthy"
        ),
        *(
            f"Storage job {job.name} has not finished."
            for job in jobs or ()
            if job.job_state not in _FINISHED_JOBS
        ),
    }
    if faults:
        return StorageHealth(healthy=False, detail=" ".join(sorted(faults)))
    if not nodes or disks is None or jobs is None:
        return None
    return StorageHealth(healthy=True) if disks else UNSUPPORTED
