"""The portal's own health, and the metrics that Prometheus reads."""
