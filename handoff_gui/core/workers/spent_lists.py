"""Put a batch's checksum list away once its files have been taken, so that it is not held against later ones."""

import logging
import threading
from collections.abc import Iterable
from contextlib import suppress

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.bundles.checksum_lists import ONE_DELIVERY, checksum_ending, forget_list, list_time, read_list
from handoff_gui.core.bundles.checksums import folded
from handoff_gui.core.bundles.grouping import Group
from handoff_gui.core.bundles.shared_marker import is_sibling, named_after
from handoff_gui.core.errors import Denied, InUse, Missing, NameTaken
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.leases.worker_lease import Run
from handoff_gui.core.site.paths import Stage

log = logging.getLogger("handoff")


class SpentLists:
    def __init__(self, run: Run) -> None:
        self._run, self._site = run, run.site
        self._awaited: dict[Entry, set[str]] = {}
        """The names in each list that this worker has not taken."""
        self._searched: set[Entry] = set()
        self._lock = threading.Lock()

    def taken(self, bundle: Group) -> None:
        names = {folded(part.name) for part in (bundle.payload, *bundle.companions) if part}
        hashed = {named_after(part) for part in bundle.companions if checksum_ending(part.name)}
        files = {
            folded(bundle.name),
            *(folded(part.name) for part in bundle.companions if is_sibling(self._site, part)),
        }
        if hashed and hashed < files:  # its claim got no lines for the other files, so a Retry needs the list
            names -= files - hashed
        with self._lock:
            for entry in bundle.lists:
                batch = read_list(self._site, entry)
                if entry not in self._awaited:
                    self._awaited[entry] = set(filter(self._is_payload, batch.payloads))
                self._awaited[entry] -= names
                if batch.only_folder == folded(bundle.name):
                    self._awaited[entry].clear()

    def _is_payload(self, name: str) -> bool:
        return not self._site.conventions.misreading(name)

    def put_away(self) -> None:
        with self._lock:
            now = self._run.server_now() if self._awaited else 0.0
            old = [entry for entry, names in self._awaited.items() if names and now - list_time(entry) > ONE_DELIVERY]
            if unsearched := [entry for entry in old if entry not in self._searched]:
                self._strike_what_others_took(unsearched)
            for entry, names in list(self._awaited.items()):
                # Its sender may still be adding lines to a new one.
                if not names and now - entry.modified >= self._site.settings.waits.grace:
                    self._retire(entry)
                elif entry in old and self._site.disk.stat(entry.path) != entry:
                    self._forget(entry)

    def _strike_what_others_took(self, lists: list[Entry]) -> None:
        """Only an old list is given up on the word of a name: that file may have been of an earlier batch."""
        self._searched.update(lists)
        since = min(entry.modified for entry in lists) - ONE_DELIVERY
        for stage in (Stage.ARCHIVE, Stage.ERROR):
            for found in self._walk(self._site.layout.roots(stage), since):
                for entry in lists:
                    self._awaited[entry].discard(folded(found.name))
        for entry in lists:
            with suppress(Missing, Denied):
                waiting = {folded(name) for name in self._site.disk.names(entry.folder)}
                self._awaited[entry] |= set(
                    filter(self._is_payload, waiting & read_list(self._site, entry).payloads.keys())
                )

    def _walk(self, folders: list[Entry], since: float) -> Iterable[Entry]:
        pending = [folder for folder in folders if folder.kind is Kind.FOLDER]
        while pending:
            with suppress(Missing, Denied):
                entries = self._site.disk.list(pending.pop().path)
                pending += [each for each in entries if each.kind is Kind.FOLDER and each.modified >= since]
                yield from entries

    def _retire(self, entry: Entry) -> None:
        site, disk = self._site, self._site.disk
        batch, kept = read_list(site, entry), site.own_path(f"retired/{unique_token()}/{entry.name}", near=entry.folder)
        self._forget(entry)
        with suppress(Missing, Denied, InUse, NameTaken):
            if batch.payloads and disk.stat(entry.path) == entry and not disk.is_held_open(entry.path):
                disk.move(entry.path, kept, private=True, parents=True)
                if entry.is_same(disk.stat(kept)):
                    log.info("put away   %s: its files have been taken", entry.name)
                else:  # the next batch's came between the look and the move
                    disk.move(kept, entry.path)

    def _forget(self, entry: Entry) -> None:
        del self._awaited[entry]
        self._searched.discard(entry)
        forget_list(self._site, entry)
