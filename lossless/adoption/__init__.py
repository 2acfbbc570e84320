"""Infers, from what was read, the intent that a running fabric follows."""
