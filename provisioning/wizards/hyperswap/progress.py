"""How far each HyperSwap system of a fabric has come, and its connectivity matrix, as last read."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from drivers.platforms.flashsystem import facts, hyperswap
from lossless.intent import Cluster, Network
from lossless.snapshot import Snapshot
from provisioning.wizards.hyperswap.enclosures import enclosures_in

UNKNOWN = "unknown"


class Cell(NamedTuple):
    address: str
    # "connected", the array's reason why not, "not seen" or "unknown". Empty from a port to itself.
    status: str


class Row(NamedTuple):
    port: str
    address: str
    peers: list[Cell]


class Matrix(NamedTuple):
    network: str
    rows: list[Row]


class Milestone(NamedTuple):
    title: str
    # None if the system could not be read.
    reached: bool | None


class Progress(NamedTuple):
    name: str
    read_at: datetime | None
    milestones: list[Milestone]
    matrices: list[Matrix]


def progress_in(snapshot: Snapshot) -> list[Progress]:
    details = {
        name: each.details
        for name, each in enclosures_in(snapshot).items()
        if name not in snapshot.unreadable
    }
    return [
        Progress(
            cluster.name,
            min(
                (snapshot.read_at[name] for name in cluster.members if name in snapshot.read_at), default=None
            ),
            list(_milestones(cluster, details)),
            [
                _matrix(network, cluster, details)
                for network in snapshot.intent.networks
                if network.purpose == "clustering"
                and any(each.device in cluster.members for each in network.members)
            ],
        )
        for cluster in snapshot.intent.clusters
        if cluster.kind == hyperswap.KIND
    ]


def _milestones(cluster: Cluster, details: dict[str, dict[str, str]]) -> Iterator[Milestone]:
    members = (details.get(name, {}) for name in cluster.members)
    system = next((each for each in members if facts.TOPOLOGY in each), {})
    serial = str(cluster.options.get("serial", ""))
    joined = facts.enclosure(serial) in system
    for title, reached in {
        "Every link is connected": system.get(facts.MATRIX) == facts.COMPLETE,
        f"The system sees enclosure {serial}": joined or facts.candidate(serial) in system,
        "Its canisters have joined and are online": all(
            system.get(facts.canister(serial, n)) == "online" for n in (1, 2)
        ),
        "The topology is HyperSwap": system.get(facts.TOPOLOGY) == hyperswap.KIND,
        "An IP quorum application is online": system.get(facts.IP_QUORUM) == "online",
    }.items():
        yield Milestone(title, reached if system else None)


def _matrix(network: Network, cluster: Cluster, details: dict[str, dict[str, str]]) -> Matrix:
    ends = sorted(
        (
            (each.ref, each.address.partition("/")[0])
            for each in network.members
            if each.address and each.device in cluster.members
        ),
        key=lambda each: (cluster.members.index(each[0].device), each[0].port),
    )
    rows = []
    for ref, local in ends:
        own = details.get(ref.device)
        seen = facts.links_in(own or {})
        absent = UNKNOWN if own is None or facts.NODE_ADDRESSES in own else "not seen"
        peers = [
            Cell(remote, "" if remote == local else seen.get((local, remote), absent)) for _, remote in ends
        ]
        rows.append(Row(str(ref), local, peers))
    return Matrix(network.name, rows)
