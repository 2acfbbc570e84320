"""What the Dell OS9 and OS10 drivers share."""
