"""What lldpd prints about its neighbours."""

import json

from lab.device import LabDevice


def neighbours_json0(device: LabDevice) -> str:
    heard = [
        {
            "name": port,
            "via": "LLDP",
            "chassis": [
                {
                    "id": [{"type": "mac", "value": peer.chassis_mac}],
                    "name": [{"value": peer.system_name}],
                    "descr": [{"value": peer.system_description}],
                    "mgmt-ip": [{"value": peer.management_address}],
                }
            ],
            "port": [{"id": [{"type": "ifname", "value": peer.port}], "descr": [{"value": peer.port}]}],
        }
        for port in device.data_ports
        if (peer := device.neighbour(port))
    ]
    return json.dumps({"lldp": [{"interface": heard} if heard else {}]}, indent=2) + "\n"
