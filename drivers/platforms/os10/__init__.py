"""Dell SmartFabric OS10."""

from drivers.platforms.os10.driver import Os10Driver

DRIVER = Os10Driver()
