"""Linux hosts with ConnectX adapters, under NVIDIA's tools or the distribution's."""

from drivers.platforms.linux.driver import LinuxDriver

DRIVER = LinuxDriver()
