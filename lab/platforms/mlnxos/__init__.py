"""An SX1012 running MLNX-OS: four traffic classes, no ECN, no JSON and only old SSH algorithms."""

from lab.mellanox.device import MellanoxSwitch


class SwitchXSwitch(MellanoxSwitch):
    platform = "mlnxos"
    legacy_ssh = True
    spectrum = False
    part_number = "MSX1012B-2BFS"
    usual_release = "3.6.8012"
    cages = 12
    speed_gbps = 40


DEVICE = SwitchXSwitch
