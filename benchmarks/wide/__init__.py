"""Times every page, API endpoint, export and command at each size: `python -m benchmarks.wide`."""
