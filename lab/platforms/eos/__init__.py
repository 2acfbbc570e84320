"""An Arista switch. `Lab.add("eos", name, config=text)` boots one from a saved configuration."""

from lab.platforms.eos.device import AristaSwitch

DEVICE = AristaSwitch
