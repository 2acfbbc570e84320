"""What the service commands tell: node addresses, their links, and an enclosure seen from its service address."""

import shlex
from collections.abc import Iterable, Sequence

from drivers.errors import PermissionDenied, UnreadableOutput
from drivers.platforms.flashsystem import facts, fields
from drivers.platforms.flashsystem.cli import DELIMITED, Listings, Row, groups, pairs
from drivers.platforms.flashsystem.model import CLUSTERING_MTU, PLATFORM, Array, Canister, Ethernet, Ip
from drivers.replies import mac_address
from lossless.state import Port, State, StorageHealth
from lossless.storage import Controller, Storage

SERVICE_NODES = "sainfo lsservicenodes"


def node_ips(canister: Canister) -> str:
    return f"sainfo lsnodeip {DELIMITED} {shlex.quote(canister.panel)}"


def connectivity(canister: Canister) -> str:
    return f"sainfo lsnodeipconnectivity {shlex.quote(canister.panel)}"


def _status(canister: Canister) -> str:
    return f"sainfo lsservicestatus {shlex.quote(canister.panel)}"


def node_ip_in(row: Row) -> Ip | None:
    address = row["node_IP_address"]
    return (
        fields.ip(address, row["subnet_mask"], vlan=row["vlan"], gateway=row["gateway"]) if address else None
    )


def read_matrix(listings: Listings, array: Array) -> dict[str, str]:
    """Complete when no link has a fault, and each node address reaches both canisters of another enclosure."""

    def link(row: Row) -> tuple[str, str, str, str]:
        connected = row["status"].startswith("Connected")
        status = row["error_data"] or (facts.CONNECTED if connected else "not connected")
        return row["local_ip_addr"], row["remote_ip_addr"], row["remote_panel_name"], status

    own = array.first_enclosure
    read = [listings.rows(connectivity(canister), link) for canister in own]
    links = [each for rows in read for each in rows or ()]
    panels = {canister.panel for canister in own}
    reached: dict[str, set[str]] = {port.node_ip.bare: set() for port in array.ports.values() if port.node_ip}
    if not reached:
        return {}
    for local, _, panel, _ in links:
        reached.setdefault(local, set()).update({panel} - panels)
    complete = (
        None not in read
        and all(status == facts.CONNECTED for *_, status in links)
        and all(len(others) >= 2 for others in reached.values())
    )
    details = {facts.link(local, remote): status for local, remote, _, status in links}
    return details | {facts.MATRIX: facts.COMPLETE if complete else "incomplete"}


def health_of(statuses: Iterable[tuple[str, str]], good: Sequence[str]) -> StorageHealth:
    """From each canister's name and status."""
    bad = [f"{name} is {status}" for name, status in statuses if status.lower() not in good]
    return StorageHealth(healthy=not bad, detail=", ".join(bad))


def read_enclosure(listings: Listings, why: str, *, may_run_system: bool = False) -> State:
    """`why` says what kept the system's own listings from being read."""

    def canister(row: Row) -> tuple[Canister, str] | None:
        if row["relation"] not in ("local", "partner"):
            return None
        slot = int(row["panel_name"].rpartition("-")[2])
        return Canister(name=f"canister{slot}", panel=row["panel_name"], slot=slot), row["node_status"]

    listings.fetch([SERVICE_NODES])
    if refusal := listings.refused(SERVICE_NODES):
        raise PermissionDenied(f"{why} At a service address, log in as superuser. {refusal}")
    found = sorted(filter(None, listings.rows(SERVICE_NODES, canister) or ()), key=lambda each: each[0].slot)
    canisters = [each for each, _ in found]
    listings.fetch(command(each) for each in canisters for command in (_status, node_ips, connectivity))
    texts = [listings.parse(_status(each), str) or "" for each in canisters]
    status = dict(pairs(next(filter(None, texts), "")))
    # A system that is only busy must not be taken for a lone enclosure.
    if not may_run_system and any(("config_node", "yes") in pairs(text.lower()) for text in texts):
        raise UnreadableOutput(why)
    try:
        candidate = all(state == "Candidate" for _, state in found)
        array = Array(
            release=fields.release_in(status["node_code_version"]),
            product=status["product_mtm"],
            service_only=True,
            candidate=candidate,
            superuser=True,
            canisters={
                each.name: each.model_copy(update={"serial": status["product_serial"]}) for each in canisters
            },
            system_tag=None if candidate or "system_cos" not in status else fields.tag(status["system_cos"]),
        )
    except (ValueError, LookupError):
        raise UnreadableOutput(why) from None
    ports = [
        port
        for each, text in zip(canisters, texts, strict=True)
        for port in _ports(listings, array, each, text)
    ]
    array.whole = not listings.problems
    details = read_matrix(listings, array) | {facts.MEMBER_OF: status.get("cluster_name") or "no system"}
    controllers = tuple(
        Controller(name=name, ports=tuple(each.name for each in array.ports.values() if each.node == name))
        for name in array.canisters
    )
    links = {port.name: port.link_up for port in ports}
    return State(
        platform=PLATFORM,
        role="target",
        model=array.product,
        version=array.version,
        serial=status["product_serial"],
        ports=tuple(port.replace(in_force=array.settings(array.ports[port.name])) for port in ports),
        device_wide=("rdma_priority",),
        storage_health=health_of(((each.name, state) for each, state in found), ("active", "candidate")),
        storage=array.offering(Storage(controllers=controllers, details=details), links),
        problems=tuple(listings.problems),
        native=array.model_dump(mode="json"),
    )


def _ports(listings: Listings, array: Array, canister: Canister, status: str) -> list[Port]:
    """Adds the canister's RDMA ports to the array as well."""
    macs = {each["ethernet_port_id"]: each.get("MAC") for each in groups(status, "ethernet_port_id")}

    def port(row: Row) -> tuple[Ethernet, Port]:
        own = Ethernet(
            node=canister.name,
            number=int(row["port_id"]),
            speaks=fields.transport(row["rdma_type"]),
            node_ip=node_ip_in(row),
            clustering=bool(row["node_IP_address"]),
        )
        # A member's other ports are its system's to report, and one MAC must not be on two devices.
        ours = array.candidate or own.clustering
        # No service command shows the MTU, but a candidate has the default and clustering allows no other.
        own.mtu = CLUSTERING_MTU if ours else None
        return own, Port(
            name=own.name,
            mac=mac_address(macs.get(row["port_id"])) if ours else None,
            link_up=fields.link_up(row),
            speed_mbps=fields.megabits(row["port_speed"]),
            addresses=own.addresses,
            needs_dcbx=True,
        )

    able = [pair for pair in listings.rows(node_ips(canister), port) or () if pair[0].speaks != "none"]
    array.ports |= {own.name: own for own, _ in able}
    return [each for _, each in able]
