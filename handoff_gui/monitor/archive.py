"""The archive, from listings alone: no archived file is opened until someone asks about it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter

from msgspec import Struct

from ..core.conventions import OUR_FOLDER
from ..core.describe import describe
from ..core.entry import Entry, Kind, is_within, join, parent
from ..core.errors import InUse, Missing, StorageError, Unreachable, Unreadable
from ..core.grouping import Group, folder_marker, group
from ..core.item import Item
from ..core.parallel import overlapped
from ..core.site import Site, Stage
from ..core.survey import MAX_DEPTH, Freshness, Trouble, look_inside, stage_roots, too_deep


class Archived(Struct, frozen=True, gc=False):
    folder: str
    name: str
    size: int
    """Negative where it is not known, as for a folder."""
    finished: float
    arrived: float

    @property
    def path(self) -> str:
        return join(self.folder, self.name)


@dataclass(frozen=True, eq=False)
class ArchiveView:
    rows: Sequence[Archived] = ()
    """Newest first. Empty where only the count was asked for."""
    count: int = 0
    troubles: Sequence[Trouble] = ()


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

    def scan(self, thorough: bool = True) -> ArchiveView:
        """Returns the same view as last time if nothing has changed."""
        troubles: list[Trouble] = []
        found: dict[str, _Folder] = {}
        level, changed = stage_roots(self.site, Stage.ARCHIVE, troubles), False
        for _ in range(MAX_DEPTH):
            folders = [self._folders.get(entry.path) or _Folder(entry) for entry in level]
            changed = any(overlapped(lambda folder: self._refresh(folder, thorough), folders)) or changed
            found.update((folder.entry.path, folder) for folder in folders)
            if not (level := [subfolder for folder in folders for subfolder in folder.subfolders]):
                break
        troubles += [too_deep(self.site, entry.path) for entry in level]
        troubles += [folder.trouble for folder in found.values() if folder.trouble]
        if self.view is None or changed or found.keys() != self._folders.keys() or troubles != self.view.troubles:
            rows = [row for folder in found.values() for row in folder.rows]
            rows.sort(key=attrgetter("finished"), reverse=True)
            self.view = ArchiveView(rows, sum(folder.count for folder in found.values()), troubles)
        self._folders = found
        return self.view

    def _refresh(self, folder: _Folder, thorough: bool) -> bool:
        site, path = self.site, folder.entry.path
        before = folder.rows, folder.count
        try:
            if folder.is_bundle and not thorough:
                return False
            if not (entry := site.disk.stat(path) if folder.last_good else folder.entry):
                raise Missing(path)
            if thorough or folder.trouble or not folder.freshness.vouches_for(entry):
                started = site.clock.monotonic()
                self._list(folder, entry)
                folder.freshness.listed(entry, started)
            folder.trouble, folder.last_good = None, site.clock.now()
        except Missing:
            folder.rows, folder.count, folder.subfolders, folder.freshness = [], 0, [], Freshness()
        except (StorageError, InUse, Unreadable) as error:
            if isinstance(error, Unreachable):
                site.disk.require_root()
            folder.trouble = Trouble(path, str(error), folder.last_good)
        return before != (folder.rows, folder.count)

    def _list(self, folder: _Folder, entry: Entry) -> None:
        entries = self.site.disk.list(entry.path, details=not self._count_only)
        may_be_bundle = entry.folder and not OUR_FOLDER.fullmatch(entry.name)
        marker = folder_marker(entries, self.site.conventions) if may_be_bundle else None
        folder.is_bundle = marker is not None
        if marker:
            groups, folder.subfolders, place = [Group(entry.name, entry, marker)], [], entry.folder
        else:
            grouped = group(entries, self.site.conventions, finished=True)
            groups, folder.subfolders, place = grouped.groups, grouped.folders, entry.path
        groups = [found for found in groups if not found.temp]
        folder.count = len(groups)
        if not self._count_only:
            folder.rows = sorted((_row(place, found) for found in groups), key=attrgetter("finished"), reverse=True)


def _row(folder: str, found: Group) -> Archived:
    first = found.payload or found.marker
    assert first
    size = first.size if found.payload and first.kind is Kind.FILE else -1
    # A payload may keep its sender's date, but a marker is written on arrival.
    return Archived(folder, found.name, size, first.changed, found.marker.modified if found.marker else first.changed)


def archived_items(site: Site, paths: Sequence[str]) -> list[Item]:
    """The archived bundles at these paths or beneath them, with their manifests read."""
    wanted = set(paths)
    folders = {parent(path) for path in paths if parent(path)} | {path for path in paths if not parent(path)}
    pending = sorted(folder for folder in folders if _leads_inside(site, folder))
    chosen: dict[str, tuple[str, Group]] = {}
    while pending:
        folder = pending.pop()
        whole = folder in wanted
        with suppress(Missing):
            grouped = group(site.disk.list(folder), site.conventions, finished=True)
            groups = [each for each in grouped.groups if whole or join(folder, each.name) in wanted]
            for entry in (entry for entry in grouped.folders if whole or entry.path in wanted):
                if marker := look_inside(site, entry):
                    groups.append(Group(entry.name, entry, marker))
                else:
                    wanted.add(entry.path)
                    pending.append(entry.path)
            chosen.update((join(folder, each.name), (folder, each)) for each in groups if not each.temp)
    return overlapped(lambda found: describe(site.disk, Stage.ARCHIVE, *found), list(chosen.values()))


def _leads_inside(site: Site, folder: str) -> bool:
    """Whether a path is in the archive, with no link on the way."""
    if not is_within(folder.lower(), site.settings.folders.archive.lower()):
        return False
    while folder:
        entry = site.disk.stat(folder)
        if not entry or entry.kind is not Kind.FOLDER:
            return False
        folder = parent(folder)
    return True
