"""Who owns what, and for how long."""
