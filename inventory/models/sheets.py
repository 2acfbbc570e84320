"""Uploaded spreadsheets on their way in."""
