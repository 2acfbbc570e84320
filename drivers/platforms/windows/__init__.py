from drivers.platforms.windows.driver import WindowsDriver

DRIVER = WindowsDriver()
