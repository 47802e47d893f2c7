"""Keeping a status current."""

from .activity import Happening, timeline
from .engine import LiveSite, Picture

__all__ = ["Happening", "LiveSite", "Picture", "timeline"]
