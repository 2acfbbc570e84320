"""NVIDIA Cumulus Linux 5, managed through NVUE."""

from drivers.platforms.cumulus.driver import CumulusDriver

DRIVER = CumulusDriver()
