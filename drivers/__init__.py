"""Transports, and one package per platform that reads, polls and plans."""
