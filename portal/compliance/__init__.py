"""The dated report that an auditor takes away."""
