"""The archive, from listings alone: no archived file is opened until someone asks about it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from handoff_gui.core.basics.parallel import overlapped
from handoff_gui.core.basics.stepwise import joined, parts_of, sorted_stepwise
from handoff_gui.core.bundles.grouping import Group, exact_pairs, folder_marker, group_rest
from handoff_gui.core.errors import InUse, Missing, StorageError, Unreachable, Unreadable
from handoff_gui.core.files.entry import Entry, Kind, arrival, join
from handoff_gui.core.site.conventions import OUR_FOLDER, OUTPUT, RUN_NOTE
from handoff_gui.core.site.site import Site, Stage
from handoff_gui.core.stages.survey import MAX_DEPTH, Freshness, Trouble, stage_roots, too_deep

_FILE = Kind.FILE  # an enum's attribute is slow to look up a million times
_FINISHED = attrgetter("finished")


class Archived(Struct, frozen=True, gc=False):
    folder: str
    name: str
    size: int
    """Negative where it is not known, as for a folder."""
    finished: float
    arrived: float
    touched_by_handler: bool = False
    """Its file changed or went while its handler ran."""

    @property
    def path(self) -> str:
        return join(self.folder, self.name)


@dataclass(frozen=True, eq=False)
class ArchiveView:
    rows: Sequence[Archived] = ()
    """Newest first. Empty where only the count was asked for."""
    count: int = 0
    troubles: Sequence[Trouble] = ()


def finished_since(rows: Sequence[Archived], moment: float) -> int:
    """How many of the rows, which are newest first, finished at `moment` or later."""
    return bisect_right(rows, -moment, key=lambda row: -row.finished)


class _Folder:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.rows: list[Archived] = []
        self.count = 0
        self.subfolders: list[Entry] = []
        self.is_bundle = False
        self.trouble: Trouble | None = None
        self.freshness = Freshness()
        self.last_good: float | None = None


class ArchiveIndex:
    def __init__(self, site: Site, count_only: bool = False) -> None:
        self.site = site
        self.view: ArchiveView | None = None
        self._count_only = count_only
        self._folders: dict[str, _Folder] = {}
        self._runs: dict[str, list[Archived]] = {}

    def scan(self, thorough: bool = True) -> ArchiveView:
        """Returns the same view as last time if nothing has changed."""
        troubles: list[Trouble] = []
        found: dict[str, _Folder] = {}
        level = stage_roots(self.site, Stage.ARCHIVE, troubles)
        for _ in range(MAX_DEPTH):
            folders = [self._folders.get(entry.path) or _Folder(entry) for entry in level]
            overlapped(lambda folder: self._refresh(folder, thorough), folders)
            found.update((folder.entry.path, folder) for folder in folders)
            if not (level := [subfolder for folder in folders for subfolder in folder.subfolders]):
                break
        troubles += [too_deep(self.site, entry.path) for entry in level]
        troubles += [folder.trouble for folder in found.values() if folder.trouble]
        runs = {path: folder.rows for path, folder in found.items() if folder.rows}
        count = sum(folder.count for folder in found.values())
        if not self.view or (runs, count, troubles) != (self._runs, self.view.count, self.view.troubles):
            self.view = ArchiveView(self._merged(runs), count, troubles)
        self._folders, self._runs = found, runs
        return self.view

    def _merged(self, runs: dict[str, list[Archived]]) -> Sequence[Archived]:
        """Rows that are older than all of every changed folder stay in the order that they had."""
        pairs = ((runs.get(path), self._runs.get(path)) for path in runs.keys() | self._runs.keys())
        oldest = [rows[-1].finished for now, was in pairs if now is not was for rows in (now, was) if rows]
        since, before = min(oldest, default=float("inf")), self.view.rows if self.view else ()
        recent = sorted(
            (rows for rows in runs.values() if rows[0].finished >= since), key=lambda rows: -rows[0].finished
        )
        newer = joined(part for rows in recent for part in parts_of(rows, end=finished_since(rows, since)))
        if any(one[-1].finished < next_one[0].finished for one, next_one in pairwise(recent)):
            newer = sorted_stepwise(newer, _FINISHED, reverse=True)
        return joined(parts_of(before, start=finished_since(before, since)), onto=newer)

    def _refresh(self, folder: _Folder, thorough: bool) -> None:
        site, path = self.site, folder.entry.path
        try:
            if folder.is_bundle and not thorough:
                return
            if not (entry := site.disk.stat(path) if folder.last_good else folder.entry):
                raise Missing(path)
            if thorough or folder.trouble or not folder.freshness.vouches_for(entry):
                started = site.clock.now(), site.clock.monotonic()
                self._list(folder, entry)
                folder.freshness.listed(entry, *started)
            folder.trouble, folder.last_good = None, site.clock.now()
        except Missing:
            folder.rows, folder.count, folder.subfolders, folder.freshness = [], 0, [], Freshness()
        except (StorageError, InUse, Unreadable) as error:
            if isinstance(error, Unreachable):
                site.disk.require_root()
            folder.trouble = Trouble(path, str(error), folder.last_good)

    def _list(self, folder: _Folder, entry: Entry) -> None:
        conventions, path = self.site.conventions, entry.path
        rest: dict[str, Entry] = {}

        def pair(entries: Iterable[Entry]) -> tuple[list[str], list[Archived]]:
            rest.clear()
            pairs = exact_pairs(entries, conventions, rest)
            if self._count_only:
                return [payload.name for payload, _ in pairs], []
            rows = _rows(path, pairs)
            if known := {row.name: row for row in folder.rows}:  # so that reading it again takes no more memory
                rows = (old if (old := known.get(row.name)) == row else row for row in rows)
            return [], list(rows)

        names, rows = self.site.disk.scan(path, pair, details=not self._count_only)
        may_be_bundle = entry.folder and not OUR_FOLDER.fullmatch(entry.name)
        marker = folder_marker(rest.values(), conventions) if may_be_bundle else None
        folder.is_bundle = marker is not None
        if marker:
            names, rows, folder.subfolders, path = [], [], [], entry.folder
            others = [Group(entry.name, entry, marker)]
        else:
            # A checksum file or a note belongs to one of the pairs, of which only the names are left.
            may_belong = any(
                (each.kind is not Kind.FOLDER or each.name.endswith(OUTPUT)) and not conventions.is_clutter(each.name)
                for each in rest.values()
            )
            pairs = [Group(name, entry, entry) for name in names or [row.name for row in rows]] if may_belong else []
            paired = len(pairs)
            grouped = group_rest(rest, conventions, True, pairs)
            others, folder.subfolders = [found for found in grouped.groups[paired:] if not found.temp], grouped.folders
        folder.count = len(names) + len(rows) + len(others)
        if not self._count_only:
            rows += _rows(path, map(_as_pair, others))
            if noted := {name.removesuffix(RUN_NOTE) for name in rest if name.endswith(RUN_NOTE)}:
                rows = [replace(row, touched_by_handler=True) if row.name in noted else row for row in rows]
            if (rows := sorted_stepwise(rows, _FINISHED, reverse=True)) != folder.rows:
                folder.rows = rows


def _rows(folder: str, pairs: Iterable[tuple[Entry, Entry]]) -> Iterator[Archived]:
    for payload, marker in pairs:
        size = payload.size if payload.kind is _FILE else -1
        yield Archived(folder, payload.name, size, payload.changed, arrival(payload, marker))


def _as_pair(found: Group) -> tuple[Entry, Entry]:
    """A missing payload has no size, and a missing marker dates from the payload's move."""
    if found.payload:
        return found.payload, found.marker or replace(found.payload, modified=found.payload.changed)
    last = found.marker or found.companions[0]
    return replace(last, name=found.name, size=-1), last
