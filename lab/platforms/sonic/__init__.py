"""Community SONiC: a Linux shell over the switch's Redis databases."""

from lab.platforms.sonic.device import SonicSwitch

DEVICE = SonicSwitch
