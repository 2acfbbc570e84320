from lab.platforms.fseries.device import FSeries

DEVICE = FSeries
