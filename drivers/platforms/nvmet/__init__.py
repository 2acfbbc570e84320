"""Linux NVMe over Fabrics targets: a Linux host, and the kernel's target configuration."""

from drivers.platforms.nvmet.driver import NvmetDriver

DRIVER = NvmetDriver()
