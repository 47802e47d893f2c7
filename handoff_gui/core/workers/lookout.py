"""The last look before a claim: is the bundle still there, unlocked, and no longer being written?"""

import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from handoff_gui.core.bundles.describe import describe, look_inside, members_listed
from handoff_gui.core.bundles.grouping import Group
from handoff_gui.core.bundles.item import Item
from handoff_gui.core.bundles.readiness import MARKER_SLACK, can_prove, early_marker, is_early, last_write
from handoff_gui.core.bundles.verify import verify
from handoff_gui.core.errors import Changed, Denied, InUse, Missing
from handoff_gui.core.files.disk import is_remote
from handoff_gui.core.files.entry import Entry, Kind, join, parent
from handoff_gui.core.leases.worker_lease import Run
from handoff_gui.core.site.paths import Stage

from .claim import last_part, list_ready

SETTLE = 5.0
"""How long a bundle must go unwritten, where nothing else shows that its sender has finished."""
_THRIFT = 20  # a look that costs more than a few calls is repeated only after this many times its cost


class Lookout:
    def __init__(self, run: Run, is_stopping: Callable[[], bool]) -> None:
        self._run, self._site, self._is_stopping = run, run.site, is_stopping
        self._is_local = not is_remote(run.site.disk.real_root())
        self._listed_at = 0.0
        self._locks: dict[str, tuple[float, set[str]]] = {}
        self._writers: tuple[float, set[str]] = 0.0, set()
        self._unproven: dict[str, tuple[Item, Changed]] = {}

    def list_ready(self) -> list[Group]:
        started = time.monotonic()
        ready = list_ready(self._site)
        newest = last_part(ready[-1]).modified if ready else 0.0
        if ready and self._run.server_now() - newest < time.monotonic() - started + MARKER_SLACK:
            # A listing can miss a bundle that arrives meanwhile and show a later one. The next has both.
            ready = [each for each in list_ready(self._site) if last_part(each).modified <= newest]
        self._listed_at, self._locks = time.monotonic(), {}
        if self._unproven:
            paths = {each.payload.path for each in ready if each.payload}
            self._unproven = {path: known for path, known in self._unproven.copy().items() if path in paths}
        return ready

    def when_ready(self, listed: Group) -> Group | None:
        """The bundle as it is now, or None. It waits for one that has only just come, so that the order holds.

        Raises the obstacle, where the monitor could not see it.
        """
        settle = min(SETTLE, self._site.settings.waits.grace)
        deadline = time.monotonic() + 2 * settle
        seen: object = (listed.payload, listed.marker)
        unchanged_since, judged = self._listed_at, None
        while found := self._look(listed):
            payload, marker = found.payload, found.marker
            assert payload
            item = None
            if payload.kind is Kind.FOLDER or (marker and is_early(marker, last_write(payload))):
                if not (item := self._describe(found)) or item.hold:
                    return None
            elif not marker:
                return found
            if (now := item if item and item.is_folder else (payload, marker)) != seen:
                seen, unchanged_since = now, time.monotonic()
            written = max(item.written if item else last_write(payload), marker.modified if marker else 0.0)
            is_quiet = time.monotonic() - unchanged_since >= settle or self._run.server_now() - written >= settle
            if item and item.early:
                return found if self._prove_early(item, is_quiet) else None
            if is_quiet or not (marker or (item and item.marker)):
                self._require_closed(payload, marker)
                return found
            if judged != seen and self._is_proven(item or self._describe(found)):
                return found
            if self._is_stopping() or time.monotonic() > deadline:
                return None
            judged = seen
            self._pause()
        return None

    def _pause(self) -> None:
        time.sleep(0.1)

    def _look(self, listed: Group) -> Group | None:
        disk = self._site.disk
        assert listed.payload
        if not (payload := disk.stat(listed.payload.path)) or payload.kind is not listed.payload.kind:
            return None
        marker = listed.marker and disk.stat(listed.marker.path)
        if (listed.marker and not marker) or self._is_locked(payload):
            return None
        return Group(listed.name, payload, marker, listed.companions)

    def _describe(self, found: Group) -> Item | None:
        assert found.payload
        with suppress(Missing):
            if found.payload.kind is Kind.FOLDER and not found.marker:
                found = replace(found, marker=look_inside(self._site, found.payload))
                if not found.marker and self._site.conventions.complete_when != "renamed":
                    return None
            assert found.payload
            return describe(self._site, Stage.INCOMING, found.payload.folder, found)
        return None

    def _is_proven(self, item: Item | None) -> bool:
        if not (item and item.marker) or item.fault:
            return False
        if item.marker.size and not item.is_folder and item.marker.modified > item.written:
            return True
        with suppress(Missing):
            listed = members_listed(item.name, item.manifest)
            return bool(item.marker.size) and can_prove(self._site, item, listed) and verify(self._site, item).is_proof
        return False

    def _prove_early(self, item: Item, is_quiet: bool) -> bool:
        """Read where it lies, since its sender may still be writing. One that has failed is read again once still."""
        tried, why = self._unproven.get(item.path, (None, None))
        if not why or (is_quiet and tried != item):
            try:
                verdict = verify(self._site, item)
            except Missing:
                return False
            if verdict.is_proof:
                return True
            why = Changed(f"{item.name} waits: {early_marker(verdict.fault).evidence}.")
            self._unproven[item.path] = item, why
        raise why.with_traceback(None)

    def _is_locked(self, payload: Entry) -> bool:
        """Its own lock or a folder's. A local disk is also asked by name, which leaves no moment uncovered."""
        site, folder, name = self._site, payload.folder, payload.name.lower()
        while self._locks_in(folder).isdisjoint(("", name)):
            if site.paths.is_stage(folder):
                break
            folder, name = parent(folder), folder.rpartition("/")[2].lower()
        else:
            return True
        names = site.conventions.lock_names(payload.name) if self._is_local else ()
        for path in site.disk.present(payload.folder, names):
            if (entry := site.disk.stat(path)) and site.conventions.is_lock(entry):
                return True
        return False

    def _locks_in(self, folder: str) -> set[str]:
        good_until, locked = self._locks.get(folder, (0.0, set()))
        if (started := time.monotonic()) < good_until:
            return locked
        self._locks[folder] = started + 1, locked  # so that the other jobs do not list it too
        disk, conventions = self._site.disk, self._site.conventions
        locked = set()
        with suppress(Missing, Denied):
            for name in filter(conventions.may_be_lock, disk.names(folder)):
                if (entry := disk.stat(join(folder, name))) and conventions.is_lock(entry):
                    locked.add((conventions.locked_name(entry) or "").lower())
        self._locks[folder] = max(_good_until(started), started + self._is_local), locked
        return locked

    def _require_closed(self, payload: Entry, marker: Entry | None) -> None:
        def held() -> str | None:
            own = (payload.path, marker.path if marker else "")
            return next((path for path in self._writers[1] if path in own or path.startswith(own[0] + "/")), None)

        if (started := time.monotonic()) >= self._writers[0] or held():
            found = self._site.disk.open_for_writing(self._site.folder(Stage.INCOMING))
            self._writers = max(_good_until(started), started + 1), found
        if path := held():
            raise InUse(f"A program still has {self._site.disk.display(path)} open for writing.")


def _good_until(started: float) -> float:
    now = time.monotonic()
    return now + min(_THRIFT * (now - started), 10.0)
