"""Mellanox MLNX-OS on SwitchX switches such as the SX1012: four traffic classes, and no DSCP or ECN."""

from drivers.mellanox.driver import MellanoxDriver
from lossless.steps import Evidence


class MlnxosDriver(MellanoxDriver):
    platform = "mlnxos"
    label = "Mellanox MLNX-OS (SwitchX)"
    chip = "switchx"
    evidence = {
        "identity": Evidence.CAPTURE,
        "ports": Evidence.CAPTURE,
        "lldp": Evidence.UNCONFIRMED,
        "read_qos": Evidence.UNCONFIRMED,
        "counters": Evidence.UNCONFIRMED,
        "mtu": Evidence.DOCUMENTATION,
        "vlan": Evidence.DOCUMENTATION,
        "pfc": Evidence.UNCONFIRMED,
        "pause": Evidence.UNCONFIRMED,
        "ets": Evidence.UNCONFIRMED,
        "dcbx": Evidence.UNCONFIRMED,
        "save": Evidence.DOCUMENTATION,
    }


DRIVER = MlnxosDriver()
