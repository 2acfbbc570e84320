"""Wizards. Each package here exposes an `Entry` as `WIZARD`, which is all the wiring that it needs."""
