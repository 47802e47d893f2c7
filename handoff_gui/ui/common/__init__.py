"""Parts that the rest of the window shares."""
