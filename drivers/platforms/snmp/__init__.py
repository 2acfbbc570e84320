"""Any switch with the standard MIBs, such as the NETGEAR XS712T. Read-only."""

from drivers.platforms.snmp.driver import SnmpDriver

DRIVER = SnmpDriver()
