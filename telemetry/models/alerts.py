"""Where alerts go, and what became of each."""
