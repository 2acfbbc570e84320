"""Carries out an approved change: its waves, their verification, and their undo."""
