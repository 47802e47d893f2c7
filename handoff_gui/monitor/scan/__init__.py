"""Folder → snapshot."""
