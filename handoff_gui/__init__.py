"""Handoff Monitor: see and repair file handoffs through shared folders."""

__version__ = "0.1.0"
