from lab.platforms.windows.device import WindowsHost

DEVICE = WindowsHost
