"""How full each of a site's volumes is, and how fast it fills."""

from collections import deque
from contextlib import suppress

from msgspec import Struct

from handoff_gui.core.errors import HandoffError
from handoff_gui.core.files.entry import Space
from handoff_gui.core.site.site import Site

_DAY = 86400.0
_TREND = 6 * 3600.0  # shorter, and one night's large files would look like a trend


class Volume(Struct, frozen=True):
    path: str
    """The site's own folder, or the first stage on another volume."""
    space: Space
    full_in: float | None = None
    """In seconds, at the pace of the last six hours or more."""


class FreeSpace:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._samples: dict[str, deque[tuple[float, int]]] = {}

    def look(self) -> list[Volume]:
        layout, volumes = self._site.layout, []
        for path in dict.fromkeys(("", *map(layout.volume_root, layout.other_volumes))):
            with suppress(HandoffError):  # some shares do not say
                space = self._site.disk.space(path)
                volumes.append(Volume(path, space, self._full_in(path, space.free)))
        return volumes

    def _full_in(self, path: str, free: int) -> float | None:
        now, samples = self._site.clock.monotonic(), self._samples.setdefault(path, deque())
        if not samples or now - samples[-1][0] >= 600:
            samples.append((now, free))
        while len(samples) > 1 and now - samples[1][0] >= _DAY:
            samples.popleft()
        then, had = samples[0]
        return free * (now - then) / (had - free) if now - then >= _TREND and had > free else None
