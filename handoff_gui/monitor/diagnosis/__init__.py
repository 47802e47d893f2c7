"""Snapshot → problems."""
