"""Cisco NX-OS: Nexus 9000 with eight or four queues, and Nexus 3100 with self-named classes."""

from drivers.platforms.nxos.driver import NxosDriver

DRIVER = NxosDriver()
