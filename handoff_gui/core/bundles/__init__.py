"""One bundle: reading it, checking it and moving it."""
