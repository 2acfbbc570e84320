"""A backup is a zip file: a manifest, and each model's table as JSON lines, which either database can load."""
