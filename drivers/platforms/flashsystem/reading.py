"""Reads a system in three lines: what every release lists, what its own does, and the details."""

from operator import itemgetter
from typing import NamedTuple

from drivers.access import Channel
from drivers.errors import UnreadableOutput
from drivers.platforms.flashsystem import facts, fields, read_hosts, read_service
from drivers.platforms.flashsystem.cli import DELIMITED, Listings, Row, pairs, table
from drivers.platforms.flashsystem.model import PLATFORM, Array, Canister, Ip
from drivers.platforms.flashsystem.read_ports import BeforePortsets, PortReader, WithPortsets
from lossless.state import Adapter, Port, State
from lossless.storage import Controller

# With a colon, its CHAP secret is in a form that recordings mask.
SYSTEM = "svcinfo lssystem -delim :"
_NODES = f"svcinfo lsnodecanister {DELIMITED}"
_TAGS = "svcinfo lssystemethernet -delim :"
_QUORUM = f"svcinfo lsquorum {DELIMITED}"
_DUMPS = f"svcinfo lsdumps {DELIMITED}"
_CANDIDATES = f"svcinfo lscontrolenclosurecandidate {DELIMITED}"
_FEATURES = f"svcinfo lscompatibilitymode {DELIMITED}"
_FEATURES_FROM = (8, 7)


class _Node(NamedTuple):
    canister: Canister
    status: str
    iqn: str
    detail: str


def read(channel: Channel) -> State:
    listings = Listings(channel)
    listings.fetch([SYSTEM, _NODES, _TAGS, _QUORUM, _DUMPS, _CANDIDATES, *read_hosts.LISTINGS])
    if reason := listings.refused(SYSTEM):
        return read_service.read_enclosure(listings, f"`{SYSTEM}` was refused: {reason}")
    identity, nodes = listings.parse(SYSTEM, _identity), listings.rows(_NODES, _node)
    if not identity or not nodes:
        raise UnreadableOutput(next(iter(listings.problems), f"`{_NODES}` listed no canister."))
    system, array = identity
    array.canisters = {node.canister.name: node.canister for node in nodes}
    ports = (WithPortsets if array.has_portsets else BeforePortsets)(listings, array)
    hosts = read_hosts.HostReader(listings)
    own = array.first_enclosure
    listings.fetch(
        [
            *ports.listings,
            *(node.detail for node in nodes),
            *(
                command(each)
                for each in own
                for command in (read_service.node_ips, read_service.connectivity)
            ),
            *[_FEATURES] * (array.release >= _FEATURES_FROM),
        ]
    )
    views = {node.canister.name: dict(listings.parse(node.detail, pairs) or ()) for node in nodes}
    others = array.canisters.keys() - {each.name for each in own}
    # After a failover, the second enclosure's service address answers for the whole system.
    if getattr(channel, "address", "") in {views[name].get("service_IP_address") for name in others} - {""}:
        return read_service.read_enclosure(listings, "This is a service address.", may_run_system=True)
    unrelated = len(listings.problems)
    listings.fetch([*ports.list_ports(), *hosts.commands])
    ports.read_details()
    array.host_tag, array.system_tag = listings.parse(_TAGS, _tags) or (None, None)
    _read_node_addresses(listings, array)
    array.whole = len(listings.problems) == unrelated and bool(array.ports)
    # Node addresses are each enclosure's own affair, so another's clustering ports are its device's.
    array.ports = {
        name: port for name, port in array.ports.items() if not (port.clustering and port.node in others)
    }
    storage = hosts.read(array)
    storage = storage.replace(
        controllers=tuple(
            Controller(
                name=name,
                ports=tuple(port.name for port in array.ports.values() if port.node == name),
                iqn=node.iqn or None,
                nqn=views[name].get("nvme_name") or None,
            )
            for name, node in zip(array.canisters, nodes, strict=True)
        ),
        details=storage.details | ports.details | _clustering(listings, array, system, nodes),
    )
    listed = _ports(ports, array)
    return State(
        platform=PLATFORM,
        role="target",
        hostname=system["name"],
        model=array.product or None,
        version=array.version,
        serial=system["id"],
        adapters=_adapters(listed, array),
        ports=listed,
        device_wide=("rdma_priority",),
        storage_health=read_service.health_of(
            ((each.canister.name, each.status) for each in nodes), ["online"]
        ),
        storage=array.offering(storage, {port.name: port.link_up for port in listed}),
        problems=tuple(listings.problems),
        native=array.model_dump(mode="json"),
    )


def _identity(text: str) -> tuple[Row, Array]:
    view = dict(pairs(text))
    protected, counting = view.get("vdisk_protection_enabled") == "yes", view["statistics_status"] == "on"
    array = Array(
        release=fields.release_in(view["code_level"]),
        product=view.get("product_name", ""),
        protection_minutes=int(view["vdisk_protection_time"]) if protected else None,
        statistics_minutes=int(view["statistics_frequency"]) if counting else None,
    )
    return {"id": view["id"], "name": view["name"], "topology": view.get("topology", "")}, array


def _node(row: Row) -> _Node:
    canister = Canister(
        name=row["name"],
        panel=row["panel_name"],
        serial=row["enclosure_serial_number"],
        slot=int(row["canister_id"]),
        group=int(row["IO_group_id"]),
        site=fields.number(row["site_id"]),
    )
    return _Node(canister, row["status"], row["iscsi_name"], f"svcinfo lsnodecanister {int(row['id'])}")


def _tags(text: str) -> tuple[int, int]:
    """IBM names the fields but not the layout, so either is taken."""
    view = (
        table(text.replace(":", "!"))[0]
        if text.lstrip().split("\n")[0].count("_cos") > 1
        else dict(pairs(text))
    )
    return fields.tag(view["host_attach_cos"]), fields.tag(view["system_cos"])


def _read_node_addresses(listings: Listings, array: Array) -> None:
    def held(row: Row) -> tuple[int, Ip | None]:
        return int(row["port_id"]), read_service.node_ip_in(row)

    commands = {each.name: read_service.node_ips(each) for each in array.first_enclosure}
    array.superuser = not all(map(listings.refused, commands.values()))
    for node, command in commands.items() if array.superuser else ():
        for number, ip in listings.rows(command, held) or ():
            if ip and (port := array.ports.get(f"{node}/{number}")):
                port.node_ip, port.clustering = ip, True


def _ports(reader: PortReader, array: Array) -> tuple[Port, ...]:
    return tuple(
        reader.ports[name].replace(in_force=array.settings(own), addresses=own.addresses)
        for name, own in array.ports.items()
    )


def _adapters(ports: tuple[Port, ...], array: Array) -> tuple[Adapter, ...]:
    speaks = {port.adapter: array.ports[port.name].speaks for port in ports if port.adapter}
    return tuple(Adapter(name=name, transports=(transport,)) for name, transport in speaks.items())


def _clustering(listings: Listings, array: Array, system: Row, nodes: list[_Node]) -> dict[str, str]:
    def is_quorum_application(row: Row) -> str:
        """Its status. One that serves a partnership is no use to HyperSwap."""
        ours = row["object_type"] == "device" and row.get("application_type") != "partnership"
        return row["status"] if ours else ""

    details = {facts.TOPOLOGY: system["topology"]}
    for each, status, *_ in nodes:
        details[facts.enclosure(each.serial)] = f"I/O group {each.group}"
        details[facts.canister(each.serial, each.slot)] = status
        if each.site:
            details[facts.canister_site(each.serial, each.slot)] = str(each.site)
    if array.superuser:
        details |= read_service.read_matrix(listings, array)
    else:
        details[facts.NODE_ADDRESSES] = "not read: only superuser may see them"
    serials = listings.rows(_CANDIDATES, itemgetter("serial_number"))
    details |= {facts.candidate(serial): "seen" for serial in serials or ()}
    if statuses := set(filter(None, listings.rows(_QUORUM, is_quorum_application) or ())):
        details[facts.IP_QUORUM] = "online" if "online" in statuses else min(statuses)
    if "ip_quorum.jar" in (listings.rows(_DUMPS, itemgetter("filename")) or ()):
        details[facts.QUORUM_APPLICATION] = "built"
    if array.release >= _FEATURES_FROM:
        features = dict(listings.rows(_FEATURES, lambda row: (row["feature"], row["enabled"])) or ())
        if enabled := features.get("multiple_io_groups"):
            details[facts.SEVERAL_GROUPS] = "allowed" if enabled == "yes" else "not allowed"
    return details
