"""Read the journal. A finished entry is read once."""

from contextlib import suppress
from datetime import UTC, datetime

from handoff_gui.core.basics.parallel import overlapped
from handoff_gui.core.errors import Denied, InUse, Missing, Unreadable
from handoff_gui.core.site import journal
from handoff_gui.core.site.journal import JournalEntry
from handoff_gui.core.site.site import Site


class Journal:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._read: dict[str, tuple[int, JournalEntry | None]] = {}

    def since(self, seconds: float, at_most: int | None = None) -> list[JournalEntry]:
        """Newest first. The time is in each file's name, so older ones are not opened."""
        site = self._site
        first = f"{datetime.fromtimestamp(max(seconds, 0), UTC):%Y-%m-%d_%H%M%S}"
        try:
            listed = site.disk.list(site.own_path(journal.FOLDER), details=False)
        except (Missing, Denied):
            return []
        names = sorted((e.name for e in listed if e.name.endswith(".jsonl") and e.name >= first), reverse=True)[
            :at_most
        ]
        self._read = dict(zip(names, overlapped(self._entry, names), strict=True))
        entries = [entry for _, entry in self._read.values() if entry]
        return sorted(entries, key=lambda entry: entry.intent.at, reverse=True)

    def _entry(self, name: str) -> tuple[int, JournalEntry | None]:
        size, entry = self._read.get(name, (-1, None))
        if entry and entry.ending:
            return size, entry
        with suppress(Missing, Denied, InUse, Unreadable):
            now = self._site.disk.stat(self._site.own_path(f"{journal.FOLDER}/{name}"))
            if now and now.size != size:
                return now.size, journal.read_entry(self._site, name)
        return size, entry
