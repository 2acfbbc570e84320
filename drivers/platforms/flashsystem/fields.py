"""Values as the array spells them. Each function raises ValueError or KeyError on anything else."""

import re
from ipaddress import ip_interface

from drivers.platforms.flashsystem.cli import Row
from drivers.platforms.flashsystem.model import Ip
from lossless.state import RdmaTransport

_SPEED = re.compile(r"([0-9]{1,4}) ?([GM])b")


def release_in(code_level: str) -> tuple[int, ...]:
    return tuple(map(int, code_level.split()[0].split(".")))


def number(text: str | None) -> int | None:
    """None for a blank or absent cell."""
    return int(text) if text else None


def tag(text: str) -> int:
    if not 0 <= int(text) <= 7:
        raise ValueError("not a priority")
    return int(text)


def megabits(text: str) -> int | None:
    found = _SPEED.match(text)
    return int(found[1]) * (1000 if found[2] == "G" else 1) if found else None


def link_up(row: Row) -> bool | None:
    return {"active": True, "inactive": False}.get(row["link_state"])


def transport(rdma_type: str) -> RdmaTransport:
    """A list of what the port can do, which on a plain port is "TCP". IBM's RoCE is v2."""
    kinds = re.split("[:;]", rdma_type.lower())
    return "roce_v2" if "roce" in kinds else "iwarp" if "iwarp" in kinds else "none"


def ip(address: str, mask: str, *, vlan: str, gateway: str, portset: str = "") -> Ip:
    """`mask` is dotted or a prefix length."""
    tagged = number(vlan) or None
    if tagged and not 1 <= tagged <= 4094:
        raise ValueError("not a VLAN")
    return Ip(
        cidr=ip_interface(f"{address}/{mask}").with_prefixlen, vlan=tagged, gateway=gateway, portset=portset
    )
