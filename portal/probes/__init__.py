"""Tells a supervisor or a load balancer whether this process is alive and ready."""
