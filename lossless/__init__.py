"""The domain, free of I/O: state, intent, paths, checks and waves."""
