"""Cumulus Linux 5 with NVUE."""

from lab.platforms.cumulus.device import CumulusSwitch

DEVICE = CumulusSwitch
