"""A VMware ESXi host with a ConnectX card."""

from lab.platforms.esxi.host import EsxiHost

DEVICE = EsxiHost
