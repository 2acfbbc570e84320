"""A Linux server with a ConnectX card."""

from lab.platforms.linux.host import LinuxHost

DEVICE = LinuxHost
