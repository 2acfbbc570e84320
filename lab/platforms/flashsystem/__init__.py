"""An IBM FlashSystem control enclosure, on any release from 8.3."""

from lab.platforms.flashsystem.device import FlashSystem

DEVICE = FlashSystem
