"""How many lines a site's counts leave out, as its earlier deliveries show.

Files are of one kind if they begin with the same header, so a site may get some with a header and some without.
"""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from handoff_gui.core.errors import Denied, InUse, Missing, Unreadable
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Site

from .counting import Tally, can_count, extra_lines, tally, trailer_count
from .describe import describe
from .evidence import gather_evidence
from .grouping import Group, group

_MOST_FOLDERS, _MOST_BUNDLES, _MOST_BYTES = 40, 30, 64 << 20
_MOST_KINDS = 1000
_GOOD_FOR = 3600.0

Habit = tuple[bool, str]


def kind_of(found: Tally, in_trailer: bool) -> Habit:
    """A header may hold a date or a serial number."""
    return in_trailer, "" if in_trailer or not found.first else re.sub(r"\d+", "", found.first[0])[:300]


def left_out(site: Site, path: str, found: Tally, stated: int) -> int | None:
    """How many lines this count leaves out, if it can be right."""
    choices = extra_lines(site, path)
    return next((lines for total in found.totals for lines in choices if max(total - lines, 0) == stated), None)


class Habits:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._seen: defaultdict[Habit, Counter[int]] = defaultdict(Counter)
        self._read_at: float | None = None
        self._lock = threading.RLock()

    def note(self, kind: Habit, lines: int) -> None:
        with self._lock:
            if kind in self._seen or len(self._seen) < _MOST_KINDS:
                self._seen[kind][lines] += 1

    def usual(self, kind: Habit) -> int | None:
        """What most deliveries of this kind have left out."""
        with self._lock:
            now = self._site.clock.monotonic()
            if self._read_at is None or (kind not in self._seen and now - self._read_at > _GOOD_FOR):
                self._read_archive()
                self._read_at = now
            seen = self._seen.get(kind, Counter())
            return next((lines for lines, times in seen.items() if 2 * times > seen.total()), None)

    def _read_archive(self) -> None:
        budget = _MOST_BYTES
        for payload, found in islice(self._newest(), _MOST_BUNDLES):
            with suppress(Missing, Denied, InUse, Unreadable):
                budget -= payload.size * self._learn_from(payload, found)
            if budget < 0:
                break

    def _newest(self) -> Iterator[tuple[Entry, Group]]:
        site = self._site
        pending = list(site.layout.roots(Stage.ARCHIVE))
        for _ in range(_MOST_FOLDERS):
            if not pending:
                return
            with suppress(Missing, Denied):
                grouped = group(site.disk.list(pending.pop().path), site.conventions, finished=True)
                pending += sorted(grouped.folders, key=lambda folder: (folder.modified, folder.name))
                files = [(each.payload, each) for each in grouped.groups if each.payload and not each.temp]
                files = [each for each in files if each[0].kind is Kind.FILE and can_count(site, each[0].name)]
                yield from sorted(files, key=lambda each: each[0].modified, reverse=True)

    def _learn_from(self, payload: Entry, archived: Group) -> bool:
        """Returns whether the payload was read."""
        site, pattern = self._site, self._site.settings.records.trailer
        item = describe(site, Stage.ARCHIVE, payload.folder, archived)
        counts = [(False, each.says.record_count) for each in gather_evidence(site, item).about[""]]
        if item.run_note or not (pattern or any(count is not None for _, count in counts)):
            return False
        if found := tally(site, item.path):
            for in_trailer, count in (*counts, (True, trailer_count(pattern, found.last) if pattern else None)):
                if count and (lines := left_out(site, item.path, found, count)) is not None:
                    self.note(kind_of(found, in_trailer), lines)
        return True
