"""The commands' side of the API. Nothing here imports Django, so that they start quickly."""
