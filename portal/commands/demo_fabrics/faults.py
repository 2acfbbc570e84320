"""The first fabric: Windows and Linux hosts on two Nexus switches, with five faults to find."""

from typing import Any

from lab import scenarios
from lab.lab import Lab
from portal.commands.demo_fabrics import described

# A profile for what the fabric was built to.
DESIGN = {
    "preset": "s2d",
    "name": "Storage Spaces Direct with ECN",
    "ecn": {"min_kilobytes": 150, "max_kilobytes": 1500},
}


def build(lab: Lab) -> dict[str, Any]:
    built = scenarios.demo_fabric(lab)
    return described.fabric(
        "Demo fabric", built.devices, ready_for="the tour", profile=DESIGN, networks=described.networks(built)
    )
