"""The labels under which a system's clustering shows in `Storage.details`."""

import re
from collections.abc import Mapping

TOPOLOGY = "Topology"
MATRIX = "Connectivity matrix"
NODE_ADDRESSES = "Node addresses"
MEMBER_OF = "Member of"
SEVERAL_GROUPS = "Several I/O groups"
QUORUM_APPLICATION = "Quorum application"
IP_QUORUM = "IP quorum"

CONNECTED = "connected"
COMPLETE = "complete"

_LINK = re.compile(r"Node link (\S+) to (\S+)")


def link(local: str, remote: str) -> str:
    return f"Node link {local} to {remote}"


def links_in(details: Mapping[str, str]) -> dict[tuple[str, str], str]:
    """By local and remote address: `CONNECTED`, or the array's reason why not."""
    found = ((_LINK.fullmatch(label), status) for label, status in details.items())
    return {(ends[1], ends[2]): status for ends, status in found if ends}


def candidate(serial: str) -> str:
    return f"Candidate enclosure {serial}"


def enclosure(serial: str) -> str:
    return f"Enclosure {serial}"


def canister(serial: str, slot: int) -> str:
    return f"Canister {serial}-{slot}"


def canister_site(serial: str, slot: int) -> str:
    return f"Site of canister {serial}-{slot}"


def host_site(name: str) -> str:
    return f"Site of host {name}"
