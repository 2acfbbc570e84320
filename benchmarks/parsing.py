"""Times `inspect` on generated configurations of 500 KB and 5 MB. Run as `python -m benchmarks.parsing`."""

import json
import time
from collections.abc import Callable
from functools import partial

from drivers.registry import DRIVERS

SIZES = (500_000, 5_000_000)

# A first part, then a block for each port.
CLI_FORMS = {
    "nxos": (
        "version 10.4(5)\nvlan 1-999\n",
        "class-map type qos match-any C{n}\n  match dscp 26\npolicy-map type qos P{n}\n  class C{n}\n"
        "    set qos-group 3\ninterface Ethernet{slot}/{port}\n  switchport mode trunk\n"
        "  switchport trunk allowed vlan 10-20\n  priority-flow-control mode on\n"
        "  service-policy type qos input P{n}\n",
    ),
    "eos": (
        "! device: leaf (DCS-7260CX3-64, EOS-4.22.0F)\nvlan 1-999\n",
        "qos profile P{n}\n   qos trust dscp\n   priority-flow-control on\n"
        "   priority-flow-control priority 3 no-drop\n"
        "interface Ethernet{slot}/{port}\n   switchport mode trunk\n   switchport trunk allowed vlan 10-20\n"
        "   service-profile P{n}\n",
    ),
    "os9": (
        "! Version 9.14(2.0)\ndcb enable\n",
        "dcb-map M{n}\n priority-group 0 bandwidth 50 pfc off\n priority-group 1 bandwidth 50 pfc on\n"
        " priority-pgid 0 0 0 1 0 0 0 0\n!\ninterface twentyFiveGigE {slot}/{port}\n mtu 9216\n"
        " switchport\n dcb-map M{n}\n!\n",
    ),
    "os10": (
        "! Version 10.5.3.0\nclass-map type network-qos G1\n match qos-group 3\n!\n",
        "policy-map type network-qos P{n}\n class G1\n  pause\n  pfc-cos 3\n!\ninterface ethernet1/{slot}/{port}\n"
        " mtu 9216\n priority-flow-control mode on\n service-policy input type network-qos P{n}\n!\n",
    ),
    "onyx": (
        "## Running database \"initial\"\n   dcb priority-flow-control enable force\n"
        "   dcb priority-flow-control priority 3 enable\n",
        "   interface ethernet 1/{port} mtu 9216 force\n   interface ethernet 1/{port} qos trust L3\n"
        "   interface ethernet 1/{port} dcb priority-flow-control mode on force\n",
    ),
    "cumulus": (
        "- set:\n    interface:\n",
        "      swp{n}:\n        type: swp\n        link:\n          mtu: 9000\n        qos:\n          pfc-watchdog:\n"
        "            state: enable\n",
    ),
}  # fmt: skip


def repeated(head: str, block: str, size: int) -> str:
    return head + "".join(
        block.format(n=n, slot=n // 64 + 1, port=n % 64 + 1) for n in range(size // len(block))
    )


def config_db(size: int) -> str:
    names = [f"Ethernet{n}" for n in range(size // 210)]
    tables = {
        "DEVICE_METADATA": {"localhost": {"hostname": "leaf"}},
        "PORT": {name: {"mtu": "9100", "speed": "100000", "admin_status": "up"} for name in names},
        "PORT_QOS_MAP": {name: {"pfc_enable": "3", "dscp_to_tc_map": "AZURE"} for name in names},
        "DSCP_TO_TC_MAP": {"AZURE": {"26": "3"}},
    }
    return json.dumps(tables, indent=2)


def seconds(platform: str, text: str) -> float:
    """The least of three runs."""
    times = []
    for _ in range(3):
        began = time.process_time()
        DRIVERS[platform].inspect(text)
        times.append(time.process_time() - began)
    return min(times)


if __name__ == "__main__":
    makers: dict[str, Callable[[int], str]] = {
        name: partial(repeated, *form) for name, form in CLI_FORMS.items()
    }
    for name, make in (makers | {"sonic": config_db}).items():
        small, large = (seconds(name, make(size)) for size in SIZES)
        print(f"| `{name}` | {small:.2f} s | {large:.2f} s | {large / small:.1f} |")
