"""Four Windows nodes that have no storage network yet, for the Storage Spaces Direct wizard to build."""

from typing import Any

from lab import s2d
from lab.lab import Lab
from portal.commands.demo_fabrics import described


def build(lab: Lab) -> dict[str, Any]:
    return described.fabric(
        "Four Windows nodes", s2d.four_nodes(lab), ready_for="the Storage Spaces Direct wizard"
    )
