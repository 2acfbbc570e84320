"""What an operator would know of a fabric, and no more: the portal has to discover the rest."""

from collections.abc import Iterable
from typing import Any

from lab import scenarios
from lab.device import LabDevice


def fabric(
    name: str,
    devices: Iterable[LabDevice],
    *,
    profile: dict[str, Any] | None = None,
    networks: Iterable[dict[str, Any]] = (),
) -> dict[str, Any]:
    """A fabric that is left for a wizard needs no profile and no networks."""
    return {
        "name": name,
        "profile": profile,
        "devices": [_device(device) for device in devices],
        "networks": list(networks),
    }


def networks(built: scenarios.Fabric) -> list[dict[str, Any]]:
    return [
        {
            "name": f"Storage {side.name}",
            "side": side.name,
            "subnets": [{"cidr": side.subnet, "vlan": side.vlan, "tagged": built.tagged}],
            "members": side.members,
        }
        for side in built.sides
    ]


def _device(device: LabDevice) -> dict[str, Any]:
    return {
        "name": device.name,
        "platform": device.platform,
        "protocol": device.protocol,
        "address": device.host,
        "port": device.port,
        "legacy_algorithms": device.legacy_ssh,
        "login": {"username": device.username, "password": device.password},
    }
