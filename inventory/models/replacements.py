"""Swapping a device for a spare."""
