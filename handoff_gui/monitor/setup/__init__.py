"""Setting a site up, and trying its share."""
