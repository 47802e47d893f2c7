"""Keeping a status current."""
