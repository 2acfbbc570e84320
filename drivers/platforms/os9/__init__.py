"""Dell OS9 (FTOS): the S5048F-ON and its siblings."""

from drivers.platforms.os9.driver import Os9Driver

DRIVER = Os9Driver()
