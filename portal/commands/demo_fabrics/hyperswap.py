"""Two FlashSystem enclosures and ESXi hosts on Dell S5048F-ONs, left ready for the HyperSwap wizard."""

from typing import Any

from lab import hyperswap
from lab.lab import Lab
from portal.commands.demo_fabrics import described

# A profile for what the hosts' networks were built to.
DESIGN = {
    "preset": "s2d",
    "name": "iSER",
    "classes": [
        {"purpose": "storage", "priority": 3, "percent": 50},
        {"purpose": "default", "priority": 0, "percent": 50},
    ],
}
# A visitor has no third site at which to start the quorum application, so the lab does it.
QUORUM_DELAY_SECONDS = 10


def build(lab: Lab) -> dict[str, Any]:
    built, system, candidate = hyperswap.build(lab)
    assert system.system is not None
    system.system.quorum_delay_seconds = QUORUM_DELAY_SECONDS
    devices = (*built.devices, system, candidate)
    return described.fabric(
        "FlashSystem and ESXi",
        devices,
        ready_for="the HyperSwap wizard",
        profile=DESIGN,
        networks=described.networks(built),
    )
