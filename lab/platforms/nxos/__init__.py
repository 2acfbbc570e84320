"""A Cisco Nexus switch. `Lab.add("nxos", name, config=text)` boots one from a saved configuration."""

from lab.platforms.nxos.device import NexusSwitch

DEVICE = NexusSwitch
