"""Claiming bundles and running their handlers."""
