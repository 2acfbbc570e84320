"""Sends findings and change statuses to where people and programs look for them."""
