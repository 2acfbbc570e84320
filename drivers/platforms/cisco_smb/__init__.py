"""Cisco Small Business switches, such as the SG500X. Read-only: they have no PFC."""

from drivers.platforms.cisco_smb.driver import CiscoSmbDriver

DRIVER = CiscoSmbDriver()
