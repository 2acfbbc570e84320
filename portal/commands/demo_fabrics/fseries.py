"""An F-Series with Linux and Windows clients on a mixed leaf-spine, left for the attach wizard."""

from typing import Any

from lab import leaf_spine
from lab.lab import Lab
from portal.commands.demo_fabrics import described


def build(lab: Lab) -> dict[str, Any]:
    return described.fabric(
        "F-Series",
        leaf_spine.media_fabric(lab).devices,
        ready_for="the wizard that attaches a host to a target",
    )
