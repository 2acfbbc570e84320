"""Simulated devices that speak real SSH and WinRM on loopback. Start at `lab.lab.Lab`."""
