"""The `svcinfo` commands."""

from collections.abc import Iterator

from lab.platforms.flashsystem import service
from lab.platforms.flashsystem.commands import Call, Row, command, mask_of, yes
from lab.platforms.flashsystem.system import LAYOUT, PORTSETS_FROM, Canister, EthernetPort, Host, Ip, System
from lab.storage import Login

# Made up, so that a test can look for it where it must not be.
CHAP_SECRET = "lab-Ch4p-s3cret"
STATISTICS_MINUTES = 1


def _site(number: int) -> Row:
    return {"site_id": number or "", "site_name": f"site{number}" if number else ""}


@command("svcinfo")
def lssystem(call: Call) -> str:
    system = call.system
    fields = {
        "id": system.id,
        "name": system.name,
        "location": "local",
        "statistics_status": "on",
        "statistics_frequency": STATISTICS_MINUTES,
        "code_level": f"{'.'.join(map(str, system.release))} (build 160.10.2201010000000)",
        "iscsi_auth_method": "none",
        "iscsi_chap_secret": CHAP_SECRET,
        "topology": system.topology,
        "topology_status": "dual_site" if system.topology == "hyperswap" else "",
        "vdisk_protection_time": 15,
        "vdisk_protection_enabled": "no",
        "product_name": f"IBM FlashSystem {call.device.model}",
    }
    return call.detail(fields.items())


@command("svcinfo")
def lsnodecanister(call: Call) -> str:
    def row(canister: Canister) -> Row:
        return {
            "id": canister.id,
            "name": canister.name,
            "UPS_serial_number": "",
            "WWNN": service.wwnn(canister),
            "status": canister.status,
            "IO_group_id": canister.group,
            "IO_group_name": f"io_grp{canister.group}",
            "config_node": yes(canister.id == 1),
            "UPS_unique_id": "",
            "hardware": "800",
            "iscsi_name": call.system.iqn(canister),
            "iscsi_alias": "",
            "panel_name": canister.panel,
            "enclosure_id": canister.group + 1,
            "canister_id": canister.slot,
            "enclosure_serial_number": canister.serial,
            **_site(canister.site),
        }

    if call.subject is None:
        return call.table([row(each) for each in call.system.canisters])
    canister = call.system.canister(call.subject)
    more = {"service_IP_address": f"203.0.113.{120 + canister.id}", "nvme_name": call.system.nqn}
    return call.detail({**row(canister), **more}.items())


def _link(canister: Canister, port: EthernetPort) -> Row:
    up = canister.enclosure.link_up(port.name)
    return {
        "MAC": canister.enclosure.mac(port.name),
        "duplex": "Full" if up else "",
        "speed": service.speed(port) if up else "",
        "link_state": "active" if up else "inactive",
        "adapter_location": LAYOUT[port.number][0],
        "adapter_port_id": LAYOUT[port.number][1],
    }


def _learned(canister: Canister, port: EthernetPort) -> tuple[str, frozenset[int]]:
    """The RoCE card always reports DCBX off here, as IBM warns that its value is wrong."""
    heard = canister.enclosure.heard_dcbx(port.name) if port.speaks != "RoCE" else None
    return ("enabled", heard.pfc) if heard else ("disabled", frozenset())


def _mtu(canister: Canister, port: EthernetPort) -> int:
    old, until = port.stale_mtu
    return old if canister.enclosure.world.clock() < until else port.mtu


@command("svcinfo", "node", since=PORTSETS_FROM)
def lsportethernet(call: Call) -> str:
    system = call.system

    def row(canister: Canister, port: EthernetPort) -> Row:
        return {
            "port_id": port.number,
            "node_id": canister.id,
            "node_name": canister.name,
            **_link(canister, port),
            "dcbx_state": _learned(canister, port)[0],
            "rdma_type": port.speaks,
            "host": yes(port.host),
            "storage": "yes",
            "replication": "yes",
            "eth_clustering": yes(port.node_ip),
            "management": yes(port.number <= 2),
        }

    if call.subject is None:
        return call.table([row(each, port) for each in system.canisters for port in each.ports.values()])
    canister = system.canister(call["node"])
    port = canister.port(call.subject)
    paused = _learned(canister, port)[1]
    more = {
        "max_speed": service.speed(port),
        "mtu": _mtu(canister, port),
        "pfc_enabled_host_attach": yes(system.host_attach_cos in paused),
        "pfc_enabled_storage": yes(0 in paused),
        "pfc_enabled_clustering": yes(system.system_cos in paused),
    }
    return call.detail({**row(canister, port), **more}.items())


@command("svcinfo")
def lsportip(call: Call) -> str:
    """From 8.4.2 this is a stub that shows no address and no link."""
    system = call.system

    def rows(canister: Canister, port: EthernetPort) -> Iterator[Row]:
        for failover in (False, True):
            ip = port.ips[0] if port.ips and not (failover or system.has_portsets) else None
            yield {
                "id": port.number,
                "node_id": canister.id,
                "node_name": canister.name,
                "IP_address": ip.address if ip else "",
                "mask": mask_of(ip.prefix) if ip else "",
                "gateway": ip.gateway if ip else "",
                "IP_address_6": "",
                "prefix_6": "",
                "gateway_6": "",
                **_link(canister, port),
                **({"link_state": "inactive"} if system.has_portsets else {}),
                "state": "configured" if ip else "unconfigured",
                "failover": yes(failover),
                "host": yes(port.host) if ip else "",
                "vlan": (ip and ip.vlan) or "",
                "vlan_6": "",
                "rdma_type": "" if port.speaks == "TCP" else port.speaks,
                "is_rdma_clustering": yes(port.node_ip),
            }

    if call.subject is None:
        ports = ((each, port) for each in system.canisters for port in each.ports.values())
        return call.table([row for pair in ports for row in rows(*pair)])
    blocks = []
    for canister in system.canisters:
        port = canister.port(call.subject)
        state, paused = _learned(canister, port)
        tags = ":".join(map(str, sorted(paused)))
        more = {"mtu": _mtu(canister, port), "dcbx_state": state, "pfc_enabled_tags": tags}
        blocks += [call.detail({**row, **more}.items()) for row in rows(canister, port)]
    return "\n".join(blocks)


@command("svcinfo", since=PORTSETS_FROM)
def lsip(call: Call) -> str:
    def row(canister: Canister | None, port: int, ip: Ip) -> Row:
        return {
            "id": ip.id,
            "node_id": canister.id if canister else "",
            "node_name": canister.name if canister else "",
            "port_id": port,
            "portset_id": call.system.portsets[ip.portset][0] if canister else 72,
            "portset_name": ip.portset,
            "IP_address": ip.address,
            "prefix": ip.prefix,
            "vlan": ip.vlan or "",
            "gateway": ip.gateway,
            "owner_id": "",
            "owner_name": "",
        }

    management = row(None, 1, Ip(call.device.host, 8, portset="SystemManagement"))
    data = [row(canister, port.number, ip) for canister, port, ip in call.system.addresses()]
    return call.table([management] * (call.system.release >= (8, 7)) + data)


@command("svcinfo", since=PORTSETS_FROM)
def lsportset(call: Call) -> str:
    system = call.system
    return call.table(
        [
            {
                "id": number,
                "name": name,
                "type": kind,
                "port_count": sum(ip.portset == name for *_, ip in system.addresses()),
                "host_count": sum(host.portset == name for host in system.hosts.values()),
                "port_type": "ethernet",
                "is_default": yes(number == 0),
            }
            for name, (number, kind) in system.portsets.items()
        ]
    )


@command("svcinfo")
def lssystemethernet(call: Call) -> str:
    system = call.system
    tags = {"host_attach_cos": system.host_attach_cos, "system_cos": system.system_cos, "storage_cos": 0}
    return call.detail(tags.items())


def _sessions(system: System, host: Host) -> list[tuple[Login, str]]:
    """Each with its canister's name."""
    enclosures = dict.fromkeys(each.enclosure for each in system.canisters)
    sessions = (found for each in enclosures for found in each.world.storage.sessions(each.name))
    return [(login, portal.controller) for login, portal in sessions if login.initiator == host.initiator]


@command("svcinfo")
def lshost(call: Call) -> str:
    system = call.system

    def view(name: str) -> tuple[Row, Row]:
        host = system.hosts[name]
        nodes = len({node for _, node in _sessions(system, host)})
        row = {
            "id": host.id,
            "name": name,
            "port_count": 1,
            "iogrp_count": 4,
            "status": ("offline", "degraded", "online")[min(nodes, 2)],
            **_site(host.site),
            "protocol": host.protocol,
            **({"portset_name": host.portset} if system.has_portsets else {}),
        }
        key = "nqn" if "nvme" in host.protocol else "iscsi_name"
        return row, {
            key: host.initiator,
            "node_logged_in_count": nodes,
            "state": "active" if nodes else "offline",
        }

    if call.subject is None:
        return call.table([view(name)[0] for name in system.hosts])
    return call.detail(pair for part in view(system.host_name(call.subject)) for pair in part.items())


@command("svcinfo")
def lshostiplogin(call: Call) -> str:
    rows: list[Row] = []
    for name, host in call.system.hosts.items():
        kinds = [login.protocol for login, _ in _sessions(call.system, host)]
        if kinds and "nvme" not in host.protocol:
            protocol = "mixed" if len(set(kinds)) > 1 else "iSER" if kinds[0] == "iser" else "iSCSI"
            own = {"id": len(rows), "name": host.initiator, "host_id": host.id, "host_name": name}
            rows.append({**own, "login_count": len(kinds), "login_protocol": protocol})
    return call.table(rows)


@command("svcinfo")
def lsvdisk(call: Call) -> str:
    volumes = enumerate(call.system.volumes)
    return call.table([{"id": number, "name": name, "status": "online"} for number, name in volumes])


@command("svcinfo")
def lshostvdiskmap(call: Call) -> str:
    return call.table(
        [
            {
                "id": host.id,
                "name": name,
                "SCSI_id": "" if "nvme" in host.protocol else lun,
                "vdisk_id": call.system.volumes.index(volume),
                "vdisk_name": volume,
            }
            for name, host in call.system.hosts.items()
            for lun, volume in enumerate(host.volumes)
        ]
    )


@command("svcinfo")
def lsquorum(call: Call) -> str:
    running = call.device.world.clock() >= call.system.quorum_starts_at
    devices = [("drive", "")] * 3 + [("device", "quorum-host/203.0.113.60")] * running
    return call.table(
        [
            {
                "quorum_index": index,
                "status": "online",
                "active": yes(index == (3 if running else 0)),
                "object_type": kind,
                "site_name": where,
            }
            for index, (kind, where) in enumerate(devices)
        ]
    )


@command("svcinfo")
def lsdumps(call: Call) -> str:
    files = ["svc.config.backup.xml"] + ["ip_quorum.jar"] * call.system.quorum_built
    return call.table([{"id": number, "filename": name} for number, name in enumerate(files)])


@command("svcinfo", since=(8, 7))
def lscompatibilitymode(call: Call) -> str:
    enabled, in_use = call.system.multiple_io_groups, len(call.system.canisters) > 2
    return call.table([{"feature": "multiple_io_groups", "enabled": yes(enabled), "in_use": yes(in_use)}])


@command("svcinfo")
def lscontrolenclosurecandidate(call: Call) -> str:
    found = service.candidates(call.device)
    return call.table([{"serial_number": serial, "product_MTM": service.MACHINE_TYPE} for serial in found])


@command("svcinfo", "node")
def lsportstats(call: Call) -> str:
    """Replays the node's latest statistics file, so its totals stand still between files."""
    canister = call.system.canister(call["node"])
    enclosure = canister.enclosure
    period = int(enclosure.world.clock() // (STATISTICS_MINUTES * 60))
    if canister.statistics[0] != period:
        lines = [f"Nn_stats_{canister.serial}-{canister.slot}_260101_000000"]
        for index, port in enumerate(canister.ports.values(), 5):
            counters = enclosure.counters(port.name)
            moved = counters("tx_bytes"), counters("rx_bytes")
            hosts, nodes = ((0, 0), moved) if port.node_ip else (moved, (0, 0))
            lines += [f'<port id="{index}"', 'type="iSCSI"', f'type_id="{port.number}"']
            lines += [f'hbt="{hosts[0]}" hbr="{hosts[1]}"', f'lnbt="{nodes[0]}" lnbr="{nodes[1]}"', "/>"]
        canister.statistics = period, "\n".join(lines) + "\n"
    return canister.statistics[1]
