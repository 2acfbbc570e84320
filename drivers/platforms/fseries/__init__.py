from drivers.platforms.fseries.driver import FSeriesDriver

DRIVER = FSeriesDriver()
