"""Which keys have started, failed and finished."""
