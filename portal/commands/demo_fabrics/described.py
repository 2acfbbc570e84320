"""What an operator would know of a fabric, and no more: the portal has to discover the rest."""

from collections.abc import Iterable, Sequence
from typing import Any

from lab import scenarios
from lab.device import LabDevice
from lab.wire import PortId


def fabric(
    name: str,
    devices: Sequence[LabDevice],
    *,
    ready_for: str = "use",
    profile: dict[str, Any] | None = None,
    networks: Iterable[dict[str, Any]] = (),
) -> dict[str, Any]:
    """A fabric that is left for a wizard needs no profile and no networks."""
    return {
        "name": name,
        "description": f"Simulated devices, ready for {ready_for}.",
        "profile": profile,
        "devices": [_device(device) for device in devices],
        "cables": [cable for device in devices for cable in unseen_cables(device)],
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


def unseen_cables(device: LabDevice) -> list[tuple[PortId, PortId]]:
    """Those that LLDP does not show, which an operator would enter by hand."""
    cables = {} if device.sends_lldp else device.world.network.cables[device.name]
    return [(PortId(device.name, port), far) for port, far in cables.items()]


def _device(device: LabDevice) -> dict[str, Any]:
    return {
        "name": device.name,
        "platform": device.platform,
        "protocol": device.protocol,
        "address": device.host,
        "port": device.port,
        "legacy_algorithms": device.legacy_ssh,
        "other_ports": [other.port for other in device.other_endpoints],
        "login": {"username": device.username, "password": device.password},
    }
