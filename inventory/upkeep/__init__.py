"""Planned cabling, and replacing a device."""
