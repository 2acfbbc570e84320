"""An SN2100 running Onyx. `Lab.add("onyx", name, release="3.6.5000")` gives the older JSON."""

from lab.mellanox.device import MellanoxSwitch


class OnyxSwitch(MellanoxSwitch):
    platform = "onyx"
    spectrum = True
    part_number = "MSN2100-CB2F"
    usual_release = "3.8.2204"
    cages = 16
    speed_gbps = 100


DEVICE = OnyxSwitch
