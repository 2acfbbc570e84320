"""Community SONiC, 202205 and later, on switches with one ASIC."""

from drivers.platforms.sonic.driver import SonicDriver

DRIVER = SonicDriver()
