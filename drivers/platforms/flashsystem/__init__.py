"""IBM FlashSystem on Storage Virtualize 8.3 and later."""

from drivers.platforms.flashsystem.driver import FlashSystemDriver

DRIVER = FlashSystemDriver()
