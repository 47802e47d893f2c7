"""One line on a terminal that says how far a long copy has got."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from handoff_gui.monitor.words import printable

SECONDS_BETWEEN = 0.5


class ProgressLine:
    """Of several copies at once it shows the first, which the others wait for. A quick copy shows nothing."""

    def __init__(self, stream: TextIO | None) -> None:
        self._terminal = stream if stream and stream.isatty() else None
        self._lock = threading.Lock()
        self._unfinished: set[int] = set()
        self._drawn_at = time.monotonic()
        self._width = 0

    def show(self, place: int, name: str, done: int, total: int) -> None:
        if not self._terminal:
            return
        with self._lock:
            self._unfinished.add(place)
            if place == min(self._unfinished) and time.monotonic() - self._drawn_at >= SECONDS_BETWEEN:
                figures = f"{100 * done // max(total, done, 1):3}%  {done / 1e6:,.1f} of {total / 1e6:,.1f} MB  "
                # A line that wraps cannot be drawn over, and a character beyond ASCII may take two columns.
                room = max(shutil.get_terminal_size().columns - 1 - len(figures), 0)
                shown = printable(name)
                shown = shown[: room if shown.isascii() else room // 2]
                self._draw(figures + shown, len(figures) + len(shown) * (1 if shown.isascii() else 2))

    @contextmanager
    def ended(self, place: int) -> Iterator[None]:
        """Clear the line, and keep it clear while the block prints."""
        with self._lock:
            self._unfinished.discard(place)
            self._draw("", 0)
            yield

    def _draw(self, text: str, width: int) -> None:
        if self._terminal and (text or self._width):
            with suppress(OSError):  # a terminal that has gone is no reason to stop copying
                self._terminal.write(f"\r{' ' * self._width}\r{text}")
                self._terminal.flush()
        self._width, self._drawn_at = width, time.monotonic()
