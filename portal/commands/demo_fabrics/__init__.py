"""The demo's fabrics, a module each. Its `build(lab)` adds the devices and returns `described.fabric(...)`."""
