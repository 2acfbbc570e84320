"""Tells a supervisor whether this process is alive and ready, and people which processes there are."""
