"""From a report to the host's own objects."""

from collections.abc import Iterable, Mapping
from pathlib import PureWindowsPath
from typing import TypeVar

from drivers.platforms.windows import atc, queries
from drivers.platforms.windows.host import (
    SMB_DIRECT_PORT,
    TECHNOLOGY,
    WINOF_DRIVER,
    Host,
    Keyword,
    Nic,
    Policy,
    SmbSwitch,
    Started,
    Store,
    Traffic,
    TrafficClass,
    Vnic,
)
from drivers.platforms.windows.queries import AdapterRow, NamedRow, PolicyRow, PropertyRow
from drivers.platforms.windows.report import Report
from drivers.platforms.windows.settings import in_force, stored_mtu, stored_transport
from lossless.state import RdmaTransport
from lossless.values import UNSUPPORTED

N = TypeVar("N", bound=NamedRow)

_TECHNOLOGIES: dict[str, RdmaTransport] = {"iwarp": "iwarp", "roce": "roce_v1", "rocev2": "roce_v2"}


def by_name(rows: Iterable[N] | None) -> dict[str, N]:
    return {row.name: row for row in rows or ()}


def bound_to(report: Report, component: str) -> set[str]:
    rows = report.rows(queries.BINDINGS) or ()
    return {row.name for row in rows if row.enabled and row.component_id == component}


def read_host(report: Report) -> Host:
    adapters = sorted(report.rows(queries.ADAPTERS) or (), key=lambda row: row.name)
    under_switch = bound_to(report, "vms_pp")
    vnics = _vnics(report, adapters) if under_switch else {}
    reader = _NicReader(report)
    nics = {
        row.name: reader.nic(row).replace(under_switch=row.name in under_switch, vnic=vnics.get(row.name))
        for row in adapters
        if row.connector_present or row.name in vnics
    }
    host = Host(
        nics=nics,
        dcb_installed=reader.dcb_installed,
        store=reader.stores.get(""),
        policies=_policies(report),
        turned_off=_turned_off(report),
    )
    host = atc.with_intents(host, report)
    # Without this, the port that carries management cannot be told from the others.
    report.rows(queries.DEFAULT_ROUTES)
    return _with_smb_view(host.replace(gaps=report.problems), report)


def _turned_off(report: Report) -> tuple[SmbSwitch, ...]:
    offloads, client, server = (
        report.first(queries.OFFLOADS),
        report.first(queries.SMB_CLIENT),
        report.first(queries.SMB_SERVER),
    )
    off: dict[SmbSwitch, object] = {
        "NetworkDirect": offloads and offloads.network_direct == "Disabled",
        "SMB client Multichannel": client and not client.enable_multi_channel,
        "SMB server Multichannel": server and not server.enable_multi_channel,
    }
    return tuple(name for name in off if off[name])


class _NicReader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._properties = report.rows(queries.PROPERTIES)
        self._qos = report.rows(queries.QOS)
        self._rdma = report.rows(queries.RDMA)
        self._hardware = by_name(report.rows(queries.HARDWARE))
        self._addresses = [
            row for row in report.rows(queries.ADDRESSES) or () if not row.address.is_link_local
        ]
        self._dhcp = {row.interface_index for row in report.rows(queries.DHCP) or () if row.dhcp == "Enabled"}
        self.dcb_installed = not report.is_missing(queries.FLOW_CONTROL)
        names = ["", *by_name(self._qos)]
        self.stores = self._stores(names) if self.dcb_installed else dict.fromkeys(names, Store())

    def nic(self, row: AdapterRow) -> Nic:
        qos, rdma = by_name(self._qos).get(row.name), by_name(self._rdma).get(row.name)
        place = self._hardware.get(row.name)
        keywords = {
            each.registry_keyword.lower(): _keyword(each)
            for each in self._properties or ()
            if each.name == row.name
        }
        driver = PureWindowsPath(row.driver_name).name.lower()
        speaks = _TECHNOLOGIES.get(rdma.technology.lower()) if rdma and rdma.enabled else None
        addresses = [each for each in self._addresses if each.interface_index == row.interface_index]
        nic = Nic(
            name=row.name,
            index=row.interface_index,
            driver=driver,
            keywords=None if self._properties is None else keywords,
            qos=qos.enabled if qos else None if self._qos is None else UNSUPPORTED,
            most_classes=qos.most_classes if qos else 8,
            store=self.stores.get(row.name),
            rdma=rdma.enabled if rdma else None if self._rdma is None else UNSUPPORTED,
            fixed_transport=None if TECHNOLOGY in keywords else _only_transport(driver, row) or speaks,
            addresses=tuple(sorted(f"{each.address}/{each.prefix_length}" for each in addresses)),
            dhcp=row.interface_index in self._dhcp,
            leased=any(each.prefix_origin == "Dhcp" for each in addresses),
            pci_function=place
            and f"{place.segment_number}:{place.bus_number}:{place.device_number}.{place.function_number}",
        )
        # Room for encapsulation is added to the size that was asked for.
        spare = nic.keyword("*encapoverhead")
        padded = spare is not None and spare.value == str((row.mtu_size or 0) - (stored_mtu(nic) or 0))
        reports_classes = qos is not None and qos.current_classes is not None and _has_link(row)
        started = Started(
            mtu=None if padded or row.mtu_size == stored_mtu(nic) else row.mtu_size or None,
            vlan=row.vlan_id,
            transport=None if speaks == stored_transport(nic) or not row.connector_present else speaks,
            qos=not qos.enabled
            if qos and reports_classes and bool(qos.current_classes) != qos.enabled
            else None,
        )
        return nic.replace(started=started)

    def _stores(self, names: Iterable[str]) -> dict[str, Store]:
        """By adapter, the global one being named ""."""
        report = self._report
        willing = [*(report.rows(queries.DCBX) or ()), *(report.rows(queries.ADAPTER_DCBX) or ())]
        flags = [
            *(report.rows(queries.FLOW_CONTROL) or ()),
            *(report.rows(queries.ADAPTER_FLOW_CONTROL) or ()),
        ]
        classes = [*(report.rows(queries.CLASSES) or ()), *(report.rows(queries.ADAPTER_CLASSES) or ())]
        stores = {}
        for name in names:
            bits = [row.willing for row in willing if row.interface_alias == name]
            paused = {row.priority: row.enabled for row in flags if row.interface_alias == name}
            listed = _classes(row for row in classes if row.interface_alias == name)
            if not bits or len(paused) != 8 or not listed:
                if not name and not report.problems:
                    report.note(queries.FLOW_CONTROL, "the host's DCB settings are incomplete")
                continue
            stores[name] = Store(
                willing=bits[0],
                pfc=tuple(priority for priority in range(8) if paused[priority]),
                classes=tuple(each for each in listed if not _is_default(each, listed)),
            )
        return stores


def _classes(rows: Iterable[queries.ClassRow]) -> list[TrafficClass]:
    return [
        TrafficClass(
            name=row.name,
            priorities=tuple(sorted(row.priority)),
            percent=row.bandwidth_percentage,
            algorithm=row.algorithm,
        )
        for row in sorted(rows, key=lambda row: row.name)
    ]


def _is_default(candidate: TrafficClass, listed: list[TrafficClass]) -> bool:
    """Should a language translate the default class's name, it is still the one in brackets."""
    if any(each.name == "[Default]" for each in listed):
        return candidate.name == "[Default]"
    return candidate.name.startswith("[") and candidate.name.endswith("]")


def _has_link(row: AdapterRow) -> bool:
    return row.interface_operational_status == "Up"


def _only_transport(driver: str, row: AdapterRow) -> RdmaTransport | None:
    if driver == WINOF_DRIVER and " Pro " not in row.interface_description:
        return "roce_v1"
    return "iwarp" if driver.startswith("chnet") else None


def _keyword(row: PropertyRow) -> Keyword:
    lowest, highest = row.numeric_parameter_min_value, row.numeric_parameter_max_value
    texts = dict(zip(row.valid_registry_values, row.valid_display_values, strict=False))
    return Keyword(
        name=row.registry_keyword,
        value=next(iter(row.registry_value), row.default_registry_value),
        default=row.default_registry_value,
        choices={value: texts.get(value, "") for value in row.valid_registry_values},
        limits=(int(lowest), int(highest)) if lowest.isdecimal() and highest.isdecimal() else None,
    )


def _vnics(report: Report, adapters: list[AdapterRow]) -> Mapping[str, Vnic]:
    """By adapter name. Hyper-V knows a vNIC by another name, and a team's members by description."""
    ports = {row.interface_description: row.name for row in adapters if row.connector_present}
    by_device = {row.device_id.lower(): row.name for row in adapters}
    teams = {
        row.name: tuple(
            sorted(ports[each] for each in row.net_adapter_interface_descriptions if each in ports)
        )
        for row in report.rows(queries.SWITCHES) or ()
    }
    teamed = any(len(team) > 1 for team in teams.values())
    pins = {row.vnic: row.net_adapter_name for row in (report.rows(queries.MAPPINGS) or () if teamed else ())}
    vnics = {}
    for row in report.rows(queries.VNICS) or ():
        team = teams.get(row.switch_name)
        if team and row.device_id.lower() in by_device:
            vnics[by_device[row.device_id.lower()]] = Vnic(
                name=row.name,
                members=(pins[row.name],) if pins.get(row.name) in team else team,
                vlan=row.access_vlan or row.isolation_id,
                vlan_is_isolation_id=bool(row.isolation_id and not row.access_vlan),
                keeps_priority_tag=row.ieee_priority_tag == "On",
            )
    return vnics


def _policies(report: Report) -> tuple[Policy, ...] | None:
    stored, active = report.rows(queries.POLICIES), report.rows(queries.ACTIVE_POLICIES)
    if stored is None or active is None:
        return None
    policies = [_policy(row) for row in stored]
    # The active store repeats the local policies, with their names in lower case.
    local = {policy.replace(name=policy.name.lower()) for policy in policies}
    for row in active:
        if "PowerShell" in row.owner:
            policies.append(_policy(row).replace(origin="active"))
        elif _policy(row).replace(name=row.name.lower()) not in local:
            policies.append(_policy(row).replace(origin="domain"))
    return tuple(sorted(policies, key=lambda policy: (policy.name, policy.origin)))


def _policy(row: PolicyRow) -> Policy:
    templates: dict[str, Traffic] = {"Cluster": "cluster", "Default": "default"}
    is_smb_direct = row.net_direct_port_match_condition == SMB_DIRECT_PORT
    traffic: Traffic | None = "smb_direct" if is_smb_direct else templates.get(row.template_match_condition)
    return Policy(
        name=row.name,
        traffic=traffic if row.priority >= 0 else None,
        priority=row.priority,
        precedence=row.precedence,
    )


def _with_smb_view(host: Host, report: Report) -> Host:
    """RDMA that is enabled, yet that SMB cannot use, is not in force."""
    unusable = {row.interface_index for row in report.rows(queries.SMB) or () if not row.rdma_capable}
    settings = in_force(host, {})
    for name, nic in host.nics.items():
        explained = nic.rdma is not True or any(
            settings[each].transport == "none" for each in host.beneath(name)
        )
        if nic.index in unusable and not explained:
            host = host.with_nic(nic.replace(started=nic.started.replace(transport="none")))
    return host
