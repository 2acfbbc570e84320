"""Arista EOS, changed in configuration sessions under a commit timer."""

from drivers.platforms.eos.driver import EosDriver

DRIVER = EosDriver()
