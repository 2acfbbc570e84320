"""Reads a host in two round trips: what it has, and then the details of each thing."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from drivers.access import Channel
from drivers.errors import UnreadableOutput
from drivers.platforms.esxi import commands, modules, output, read_storage
from drivers.platforms.esxi.model import PLATFORM, Host, Module, Nic, Switch
from drivers.platforms.esxi.output import Row
from drivers.platforms.esxi.settings import AT_BOOT, settings_of
from drivers.replies import mac_address, whole_number
from drivers.sections import Sections
from drivers.shell_switch.session import check_allowed, own_address
from lossless.state import Adapter, Port, RdmaTransport, Settings, State

NIC_NAME = re.compile(r"v(?:mnic|usb)[0-9]+")
_FIRST = (
    commands.VERSION,
    commands.HOSTNAME,
    commands.HARDWARE,
    commands.NICS,
    commands.PAUSE,
    commands.SWITCHES,
    commands.VMKS,
    commands.RDMA_DEVICES,
    commands.RDMA_PROTOCOLS,
    *read_storage.FIRST,
)
_TRANSPORTS: dict[str, RdmaTransport] = {"RoCE v2": "roce_v2", "RoCE v1": "roce_v1", "iWARP": "iwarp"}


class _Uplink(NamedTuple):
    nic: Nic
    port: Port
    card: Adapter


def read(channel: Channel) -> State:
    sections = commands.run(channel, _FIRST, "Read the host")
    check_allowed(*sections[commands.NICS], "run esxcli")
    uplinks = sections.parse(commands.NICS, _uplinks)
    if not uplinks:
        raise UnreadableOutput(" ".join(sections.problems) or f"`{commands.NICS}` listed no adapter.")
    _add_rdma(uplinks, sections)
    _add_pause(uplinks, sections)
    drivers = {each.nic.driver for each in uplinks.values()}
    names = sorted(name for driver in drivers for name in modules.MODULES_OF.get(driver, ()))
    sections.found |= commands.run(channel, _details(uplinks, names, sections), "Read its adapters").found

    staged = {name: module for name in names if (module := _module(sections, name))}
    loaded = {name: _as_loaded(sections, name, module) for name, module in staged.items()}
    switches, vmks = (
        sections.parse(commands.SWITCHES, output.switches),
        sections.parse(commands.VMKS, output.vmks),
    )
    for switch in (switches or {}).values():
        _keep_only(uplinks, switch)
    nics = {name: each.nic for name, each in uplinks.items()}
    host = Host(nics=nics, switches=switches or {}, vmks=vmks or {}, modules=staged)
    for name, vmk in host.vmks.items():
        vmk.management = name == "vmk0" or (vmk.cidr or "").startswith(f"{own_address(sections)}/")
    ports = {name: _with_qos(each.port, host, loaded, sections) for name, each in uplinks.items()}
    ports |= {name: _teamed(host, name, ports) for name in host.teamed()}
    complete = bool(switches and vmks)
    storage = read_storage.read(sections, host)
    identity = {
        label: value
        for command in (commands.VERSION, commands.HOSTNAME, commands.HARDWARE)
        for label, value in (sections.parse(command, output.fields) or {}).items()
    }
    return State(
        platform=PLATFORM,
        role="host",
        hostname=identity.get("Host Name") or None,
        model=identity.get("Product Name") or None,
        version=identity.get("Version") or None,
        serial=identity.get("Serial Number") or None,
        adapters=tuple(_with_versions(uplinks[name].card, name, sections) for name in _one_per_card(uplinks)),
        ports=tuple(_finished(port, host, links_known=complete) for port in ports.values()),
        device_wide=AT_BOOT,
        reboot_pending=any(port.configured for port in ports.values()),
        storage=storage.storage,
        storage_health=storage.health,
        rdma_cluster=storage.vsan,
        problems=tuple(dict.fromkeys(sections.problems)),
        native=host.model_dump(mode="json") if complete and len(staged) == len(names) else {},
    )


def _uplinks(text: str) -> dict[str, _Uplink]:
    found = {}
    for row in output.table(text):
        if not NIC_NAME.fullmatch(name := row["Name"]):
            raise ValueError(name)
        card = Adapter(
            name=row["PCI Device"].rpartition(".")[0] or name, model=row["Description"], driver=row["Driver"]
        )
        port = Port(
            name=name,
            mac=mac_address(row["MAC Address"]),
            enabled=row["Admin Status"] == "Up",
            link_up=row["Link Status"] == "Up",
            speed_mbps=whole_number(row["Speed"]) or None,
            adapter=card.name,
        )
        found[name] = _Uplink(Nic(driver=row["Driver"], mtu=int(row["MTU"])), port, card)
    return found


def _add_rdma(uplinks: dict[str, _Uplink], sections: Sections) -> None:
    def spoken(row: Row) -> tuple[RdmaTransport, ...]:
        return tuple(transport for label, transport in _TRANSPORTS.items() if output.truth(row[label]))

    devices = sections.parse(
        commands.RDMA_DEVICES, lambda text: {row["Paired Uplink"]: row["Name"] for row in output.table(text)}
    )
    protocols = sections.parse(
        commands.RDMA_PROTOCOLS, lambda text: {row["Device"]: spoken(row) for row in output.table(text)}
    )
    for name, (nic, port, card) in uplinks.items() if devices is not None else ():
        nic.rdma_device = (devices or {}).get(name)
        if transports := (protocols or {}).get(nic.rdma_device) if nic.rdma_device else ("none",):
            nic.transport = transports[0]
            uplinks[name] = _Uplink(nic, port, card.replace(transports=transports))


def _add_pause(uplinks: Mapping[str, _Uplink], sections: Sections) -> None:
    def modes(text: str) -> dict[str, tuple[bool, bool]]:
        rows = output.table(text)
        return {row["NIC"]: (output.truth(row["Pause RX"]), output.truth(row["Pause TX"])) for row in rows}

    found = sections.parse(commands.PAUSE, modes) or {}
    for name, each in uplinks.items():
        each.nic.pause = found.get(name)


def _keep_only(uplinks: Mapping[str, _Uplink], switch: Switch) -> None:
    """A switch goes on listing the uplink of a card that has been taken out."""
    for listed in (switch.uplinks, *(group.uplinks for group in switch.groups.values())):
        listed[:] = [name for name in listed if name in uplinks]


def _one_per_card(uplinks: Mapping[str, _Uplink]) -> list[str]:
    return list({each.card.name: name for name, each in uplinks.items()}.values())


def _has_dcb(nic: Nic) -> bool:
    return nic.rdma_device is not None or nic.driver in modules.MODULES_OF


def _details(uplinks: Mapping[str, _Uplink], names: list[str], sections: Sections) -> Iterator[str]:
    yield from map(commands.nic_details, _one_per_card(uplinks))
    yield from (commands.dcb_status(name) for name, each in uplinks.items() if _has_dcb(each.nic))
    for name in names:
        yield from (commands.staged_options(name), commands.loaded_options(name), commands.parameters(name))
    yield from read_storage.follow_up(sections)


def _with_versions(card: Adapter, nic: str, sections: Sections) -> Adapter:
    details = sections.parse(commands.nic_details(nic), output.fields) or {}
    return card.replace(firmware=details.get("Firmware Version"), driver_version=details.get("Version"))


def _module(sections: Sections, name: str) -> Module | None:
    options = sections.parse(
        commands.staged_options(name), lambda text: modules.checked(output.module_options(text))
    )
    parameters = sections.parse(commands.parameters(name), output.parameter_names)
    return None if options is None or parameters is None else Module(options=options, parameters=parameters)


def _as_loaded(sections: Sections, name: str, staged: Module) -> Module:
    command = commands.loaded_options(name)
    noted = None if sections[command].status else sections.parse(command, modules.checked)
    return staged if noted is None else staged.model_copy(update={"options": noted})


def _with_qos(port: Port, host: Host, loaded: Mapping[str, Module], sections: Sections) -> Port:
    """Fills in only what `AT_BOOT` names, in force and as staged."""
    nic = host.nics[port.name]
    if not _has_dcb(nic):
        return port

    def status(text: str) -> tuple[str, tuple[int, ...]]:
        found = output.fields(text)
        return found.get("Mode", ""), output.paused_priorities(found)

    mode, pfc = sections.parse(commands.dcb_status(port.name), status) or ("", None)
    now, next_boot = (
        each[nic.driver].options if nic.driver in each else "" for each in (loaded, host.modules)
    )
    nic.negotiates = modules.negotiates(next_boot)
    staged_pfc = modules.pfc_in(next_boot)
    if nic.negotiates or "CEE" in mode or pfc is None:
        staged_pfc = pfc
    elif staged_pfc is None:
        staged_pfc = pfc if modules.pfc_in(now) is None else ()
    in_force = modules.marking_in(nic.driver, loaded).replace(pfc_priorities=pfc)
    configured = modules.marking_in(nic.driver, host.modules).replace(pfc_priorities=staged_pfc)
    return port.replace(
        in_force=in_force,
        configured=None if configured == in_force else configured,
        owner="DCBX" if nic.negotiates else None,
        dcbx_version="cee" if "CEE" in mode else "ieee" if "IEEE" in mode else None,
    )


def _teamed(host: Host, vmk: str, ports: Mapping[str, Port]) -> Port:
    members = [ports[name] for name in host.uplinks_of(vmk)]
    return Port(
        name=vmk,
        kind="vnic",
        description=host.vmks[vmk].group,
        link_up=any(member.link_up for member in members),
        members=tuple(member.name for member in members),
        in_force=members[0].in_force,
        configured=members[0].configured,
    )


def _finished(port: Port, host: Host, *, links_known: bool) -> Port:
    def resolved(qos: Settings) -> Settings:
        settings = settings_of(host, port.name, qos)
        return settings if links_known else settings.replace(mtu=None, tagged_vlans=None)

    managed = {nic for name, vmk in host.vmks.items() if vmk.management for nic in host.uplinks_of(name)}
    return port.replace(
        carries_management=port.name in managed,
        addresses=host.addresses_of(port.name),
        in_force=resolved(port.in_force),
        configured=port.configured and resolved(port.configured),
    )
