from lab.platforms.cisco_smb.device import SmallBusinessSwitch

DEVICE = SmallBusinessSwitch
