"""Dropless and a peer on the same work. `python -m benchmarks` runs each module here that it lists."""
