"""A Linux NVMe over Fabrics target."""

from lab.platforms.nvmet.target import NvmetTarget

DEVICE = NvmetTarget
