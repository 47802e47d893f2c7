"""Small tools that know nothing of sites."""
