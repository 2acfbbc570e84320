"""What the simulated Dell OS9 and OS10 switches share."""
