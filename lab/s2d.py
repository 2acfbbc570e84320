"""A rack for Storage Spaces Direct, cabled but not yet set up."""

from lab.device import LabDevice
from lab.lab import Lab
from lab.platforms.windows.device import MANAGEMENT, WindowsHost


def four_nodes(lab: Lab) -> list[LabDevice]:
    """Four Windows nodes on two SX1012s, with their management ports on an XS712T and an SG500X."""
    storage = [lab.add("mlnxos", name) for name in ("sx1012-a", "sx1012-b")]
    management = [lab.add("snmp", "xs712t"), lab.add("cisco_smb", "sg500x")]
    nodes = [
        lab.add(WindowsHost, f"s2d-0{number}", card="connectx3_pro", management_cabled=True)
        for number in range(1, 5)
    ]
    for index, node in enumerate(nodes):
        for switch, port in zip(storage, node.data_ports, strict=False):
            lab.cable(switch, switch.data_ports[index], node, port)
        switch = management[index % 2]
        lab.cable(switch, switch.data_ports[index // 2], node, MANAGEMENT)
    return [*storage, *management, *nodes]
