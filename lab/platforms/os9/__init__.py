"""A Dell OS9 switch. `Lab.add("os9", name, config=text)` boots one from a printed configuration."""

from lab.platforms.os9.device import Os9Device

DEVICE = Os9Device
