"""Reads the array's two tables. Quantum names one column of each and no layout, so little is assumed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address

from drivers.access import Channel
from drivers.controllers import NO_ENDPOINT, addressed
from drivers.redaction import redact
from lossless.state import Port, State, StorageHealth
from lossless.storage import Controller, Portal, Storage, StorageProtocol
from lossless.wording import some

PLATFORM = "fseries"
PORTS = "show_nvme_tgt_port"
NAMESPACES = "show_nvme_tgt_ns"
CONTROLLERS = (1, 2)
# No command lists the interfaces. These are the ones in Quantum's examples.
INTERFACES = ("s1p1", "s1p2", "s3p1", "s3p2")
SERVED: dict[str, tuple[StorageProtocol, ...]] = {"rdma": ("nvme_rdma", "iser"), "tcp": ("nvme_tcp", "iscsi")}

_TOO_OLD = f"The array has no {PORTS}, so it runs a release before QBSP 2.3.1."
_BARS = re.compile("[|│┃║]")
_RULER = re.compile(r"[-+=|:\s\u2500-\u257f]*")

# The words of a row, and whether its flag says True.
Row = tuple[list[str], bool]


def port_name(controller: int, interface: str) -> str:
    return f"c{controller}:{interface}"


def rows(reply: str, flag: str) -> list[Row] | None:
    """The rows under the heading that has the column `flag`. None unless every one is whole."""
    lines = [line for line in reply.splitlines() if not _RULER.fullmatch(line)]
    start = next((index for index, line in enumerate(lines) if flag in _cells(line.lower())), None)
    if start is None:
        return None
    headings = _cells(lines[start].lower())
    found = []
    for cells in map(_cells, lines[start + 1 :]):
        if len(cells) != len(headings):
            return None
        found.append((" ".join(cells).split(), cells[headings.index(flag)] == "True"))
    return found


def _cells(line: str) -> list[str]:
    if _BARS.search(line):
        return [cell.strip() for cell in _BARS.split(line.strip().strip("|│┃║"))]
    return re.split(r"\s{2,}|\t", line.strip())


def _addresses(words: list[str]) -> Iterator[str]:
    for word in words:
        with suppress(ValueError):
            yield str(IPv4Address(re.split("[:/]", word)[0]))


def _portals(reply: str) -> list[Portal] | None:
    table = rows(reply, "active")
    portals = []
    for words, active in table or ():
        addresses, transports = set(_addresses(words)), SERVED.keys() & {word.lower() for word in words}
        if len(addresses) != 1 or len(transports) != 1:
            return None
        portals.append(
            Portal(address=addresses.pop(), port="", protocols=SERVED[transports.pop()], active=active)
        )
    return None if table is None else portals


def read(channel: Channel) -> State:
    controllers, problems, faults = [], [], []
    portals: dict[str, Portal] = {}
    listed, old = True, False
    for number in CONTROLLERS:
        reply = channel.run(addressed(number, PORTS))
        if reply.status == NO_ENDPOINT:
            continue
        controllers.append(
            Controller(name=f"c{number}", ports=tuple(port_name(number, i) for i in INTERFACES))
        )
        old = old or f"{PORTS}: command not found" in reply.text
        own = _portals(reply.text)
        if own is None:
            listed = False
            problems.append(_problem(number, PORTS, reply.text))
        portals |= {portal.address: portal for portal in own or ()}
        faults += [f"{portal.address} is not active" for portal in own or () if not portal.active]
        text = channel.run(addressed(number, NAMESPACES)).text
        if (namespaces := rows(text, "enabled")) is None:
            problems.append(_problem(number, NAMESPACES, text))
        elif disabled := sum(not enabled for _, enabled in namespaces):
            faults.append(
                f"controller {number} lists {disabled} of {len(namespaces)} namespaces as not enabled"
            )
    detail = f"{some(faults)}. Quantum's remedy is its support desk" if faults else ""
    return State(
        platform=PLATFORM,
        role="target",
        ports=tuple(Port(name=name) for controller in controllers for name in controller.ports),
        saved_known=False,
        storage_health=None if problems and not faults else StorageHealth(healthy=not faults, detail=detail),
        storage=Storage(
            protocols=("iser", "iscsi") if old else ("nvme_rdma", "nvme_tcp", "iser", "iscsi"),
            unavailable={"nvme_rdma": _TOO_OLD, "nvme_tcp": _TOO_OLD} if old else {},
            controllers=tuple(controllers),
            portals=tuple(portals[address] for address in sorted(portals)) if listed else None,
        ),
        problems=tuple(problems),
        native={"portals": {address: each.protocols[0] for address, each in portals.items()}},
    )


def _problem(controller: int, command: str, reply: str) -> str:
    said = redact(" ".join(reply.split()))[:200]
    return f"`{command}` on controller {controller} gave no table that Dropless can read: {said!r}"
