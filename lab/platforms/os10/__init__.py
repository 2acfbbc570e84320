"""A Dell OS10 switch. `Lab.add("os10", name, config=text)` boots one from a printed configuration."""

from lab.platforms.os10.device import Os10Device

DEVICE = Os10Device
