"""VMware ESXi 7 and 8, through esxcli over SSH."""

from drivers.platforms.esxi.driver import EsxiDriver

DRIVER = EsxiDriver()
