"""Running other programs, so that they end when we do."""
