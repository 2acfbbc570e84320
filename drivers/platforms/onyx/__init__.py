"""NVIDIA (Mellanox) Onyx on Spectrum switches, including the releases that call themselves MLNX-OS."""

from drivers.mellanox.driver import MellanoxDriver
from lossless.steps import Evidence


class OnyxDriver(MellanoxDriver):
    platform = "onyx"
    label = "NVIDIA Onyx"
    chip = "spectrum"
    evidence = {
        "identity": Evidence.CAPTURE,
        "ports": Evidence.DOCUMENTATION,
        "lldp": Evidence.DOCUMENTATION,
        "read_qos": Evidence.DOCUMENTATION,
        "counters": Evidence.UNCONFIRMED,
        "mtu": Evidence.DOCUMENTATION,
        "vlan": Evidence.DOCUMENTATION,
        "pfc": Evidence.DOCUMENTATION,
        "pause": Evidence.DOCUMENTATION,
        "marking": Evidence.DOCUMENTATION,
        "ets": Evidence.DOCUMENTATION,
        "ecn": Evidence.DOCUMENTATION,
        "watchdog": Evidence.UNCONFIRMED,
        "dcbx": Evidence.DOCUMENTATION,
        "headroom": Evidence.DOCUMENTATION,
        "save": Evidence.DOCUMENTATION,
    }


DRIVER = OnyxDriver()
