from lab.platforms.snmp.device import SmartSwitch

DEVICE = SmartSwitch
