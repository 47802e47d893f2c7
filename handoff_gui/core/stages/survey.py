"""Read a site's working stages into items and leases, and read again only what may have changed."""

from collections.abc import Container
from contextlib import suppress
from itertools import chain

from msgspec import Struct, field
from msgspec.structs import replace

from handoff_gui.core.basics.parallel import overlapped
from handoff_gui.core.bundles.describe import describe
from handoff_gui.core.bundles.grouping import Group, Grouped, folder_marker, group
from handoff_gui.core.bundles.item import Item
from handoff_gui.core.bundles.outputs import without_outputs
from handoff_gui.core.errors import Denied, InUse, Missing, StorageError, Unreachable, Unreadable
from handoff_gui.core.files.entry import Entry, Kind, join
from handoff_gui.core.leases.lease import Lease, read_lease
from handoff_gui.core.site.conventions import OUR_FOLDER
from handoff_gui.core.site.site import Site, Stage

from .stage_items import StageItems

MAX_DEPTH = 32
_TIME_STEP = 2.0  # the coarsest file time, FAT's
_LONG_AGO = 120.0  # even by a clock that is somewhat off
_FEW = 32


class Trouble(Struct, frozen=True):
    """A folder that cannot be read. What is shown of it dates from `last_good`."""

    path: str
    message: str
    last_good: float | None = None


class StageView(Struct):
    items: StageItems = field(default_factory=StageItems)
    leases: list[Lease] = field(default_factory=list)
    folders: list[Entry] = field(default_factory=list)
    troubles: list[Trouble] = field(default_factory=list)


class Freshness:
    """Whether a folder's modification time can stand in for a listing."""

    def __init__(self) -> None:
        self._modified: float | None = None
        self._since = 0.0
        self._settled = False

    def listed(self, folder: Entry, now: float, monotonic: float) -> None:
        if folder.modified != self._modified:
            self._modified, self._since = folder.modified, monotonic
        # A change within the same tick as the last one leaves the time as it was, so look once more after the tick.
        self._settled = monotonic - self._since >= _TIME_STEP or now - folder.modified > _LONG_AGO

    def vouches_for(self, folder: Entry) -> bool:
        return self._settled and folder.modified == self._modified


class _Folder:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.items: list[Item] = []
        self.unsettled: list[Item] = []
        self.leases: list[Lease] = []
        self.subfolders: list[Entry] = []
        self.troubles: list[Trouble] = []
        self.freshness = Freshness()
        self.last_good: float | None = None


class Survey:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._folders: dict[Stage, dict[str, _Folder]] = {}
        self._items: dict[Stage, tuple[list[list[Item]], StageItems]] = {}
        self._leases: dict[str, tuple[Lease, float]] = {}

    def stage(self, stage: Stage, thorough: bool = True, hinted: Container[str] = ()) -> StageView:
        """Unless `thorough`, a folder whose time is unchanged is listed only if `hinted` names it."""
        known, view = self._folders.get(stage, {}), StageView()
        found: dict[str, _Folder] = {}
        level = stage_roots(self.site, stage, view.troubles)
        for depth in range(MAX_DEPTH + 1):
            folders = [known.get(entry.path) or _Folder(entry) for entry in level]
            if depth == MAX_DEPTH:
                view.troubles += [too_deep(self.site, folder.entry.path) for folder in folders]
                break
            overlapped(lambda folder: self._refresh(stage, folder, thorough or folder.entry.path in hinted), folders)
            level = [subfolder for folder in folders for subfolder in folder.subfolders]
            found.update((folder.entry.path, folder) for folder in folders)
        for folder in found.values():
            view.leases += folder.leases
            view.troubles += folder.troubles
            view.folders.append(folder.entry)
        parts, before = [folder.items for folder in found.values() if folder.items], self._items.get(stage)
        view.items = before[1] if before and before[0] == parts else StageItems(chain.from_iterable(parts))
        self._folders[stage], self._items[stage] = found, (parts, view.items)
        return view

    def named_leases(self) -> list[Lease]:
        """Those in the root and in the leases folder. One that is named after a worker covers that worker's folder."""
        site = self.site
        entries = list(site.layout.entries)
        for folder in site.layout.named(site.settings.folders.leases):
            with suppress(Missing):
                entries += site.disk.list(folder.name) if folder.kind is Kind.FOLDER else []
        locks = [(entry, name) for entry in entries if (name := site.conventions.locked_name(entry)) is not None]
        processing = site.settings.folders.processing
        return self._read_leases([(entry, join(processing, name) if name else entry.path) for entry, name in locks])

    def forget_leases_except(self, leases: list[Lease]) -> None:
        self._leases = {lease.path: self._leases[lease.path] for lease in leases if lease.path in self._leases}

    def _refresh(self, stage: Stage, folder: _Folder, must_list: bool) -> None:
        site, path = self.site, folder.entry.path
        try:
            entry = site.disk.stat(path) if folder.last_good else folder.entry
            if not entry:
                raise Missing(path)
            folder.entry = entry
            if must_list or folder.troubles or not (folder.freshness.vouches_for(entry) and self._is_still(folder)):
                started = site.clock.now(), site.clock.monotonic()
                self._list(stage, folder)
                folder.freshness.listed(entry, *started)
            else:
                folder.leases = self._read_leases([(lease.entry, lease.covers) for lease in folder.leases])
            folder.last_good = site.clock.now()
        except Missing:
            folder.items, folder.unsettled, folder.leases, folder.subfolders, folder.troubles = [], [], [], [], []
            folder.freshness = Freshness()
        except (StorageError, InUse, Unreadable) as error:
            if isinstance(error, Unreachable):
                site.disk.require_root()
            folder.troubles = [Trouble(path, str(error), folder.last_good)]

    def _is_still(self, folder: _Folder) -> bool:
        """A write in place does not touch the folder's time, so ask after whatever may still be written."""
        if len(folder.unsettled) + len(folder.leases) > _FEW or any(item.is_folder for item in folder.unsettled):
            return False
        return all(part == self.site.disk.stat(part.path) for item in folder.unsettled for part in item.parts)

    def _list(self, stage: Stage, folder: _Folder) -> None:
        site, path = self.site, folder.entry.path
        finished = stage in (Stage.ERROR, Stage.QUARANTINE)

        def look() -> Grouped:
            entries = site.disk.list(path)
            return group(
                without_outputs(site, entries) if stage is Stage.PROCESSING else entries, site.conventions, finished
            )

        grouped = look()
        if sum(lease.term is not None for lease in folder.leases) > len(grouped.locks):
            grouped = look()  # being replaced, it was briefly absent
        if stage is Stage.QUARANTINE:
            grouped.groups += [Group(entry.name, entry) for entry, _ in grouped.locks]
            grouped.locks = []
        # A write inside a folder bundle changes nothing that a listing shows.
        recent = site.clock.now() - _LONG_AGO if stage is Stage.INCOMING else float("inf")
        before = {
            item.name: item for item in folder.items if not (item.hold or (item.touched > recent and item.is_folder))
        }
        troubles: list[Trouble] = []
        subfolders = self._sort_folders(stage, path, grouped, before, troubles)
        items, unknown = [], []
        for found in grouped.groups:
            item = before.get(found.name)
            if item and _is_current(item, found):
                items.append(item)
            else:
                unknown.append(found)
        items += filter(None, overlapped(lambda found: self._describe(stage, path, found, troubles), unknown))
        folder.leases = self._read_leases([(entry, join(path, name)) for entry, name in grouped.locks])
        folder.items, folder.subfolders, folder.troubles = items, subfolders, troubles
        if not finished:
            folder.unsettled = [
                item
                for item in items
                if item.fault or item.early or item.hold or not (item.marker and item.marker.size)
            ]

    def _describe(self, stage: Stage, path: str, found: Group, troubles: list[Trouble]) -> Item | None:
        try:
            return describe(self.site, stage, path, found)
        except Missing:
            return None
        except (Denied, InUse, Unreadable) as error:
            troubles.append(Trouble(join(path, found.name), str(error)))
            return None

    def _sort_folders(
        self, stage: Stage, path: str, grouped: Grouped, before: dict[str, Item], troubles: list[Trouble]
    ) -> list[Entry]:
        """Add the folders that are bundles to the groups, and return those that only hold other things."""
        site, known = self.site, self._folders.get(stage, {})
        may_nest = stage is not Stage.INCOMING or (site.settings.folders.per_sender and "/" not in path)
        subfolders = []

        def sort(entry: Entry) -> None:
            item, container = before.get(entry.name), known.get(entry.path)
            if item and item.payload == entry and item.marker and not item.fault:
                grouped.groups.append(Group(entry.name, entry, item.marker))
                return
            if container and container.freshness.vouches_for(entry):
                subfolders.append(entry)
                return
            try:
                marker = look_inside(site, entry)
            except Missing:
                return
            except (Denied, InUse, Unreadable) as error:
                if may_nest:
                    subfolders.append(entry)  # its own listing reports the trouble, and keeps the last good picture
                else:
                    troubles.append(Trouble(entry.path, str(error)))
                return
            if marker or not may_nest:
                grouped.groups.append(Group(entry.name, entry, marker))
            else:
                subfolders.append(entry)

        for found in grouped.groups:  # a note beside a folder makes it an item, and its marker is still inside
            if found.payload and found.payload.kind is Kind.FOLDER and not (found.marker or found.temp):
                with suppress(Missing, Denied, InUse, Unreadable):  # describing it meets the same, and reports it
                    found.marker = look_inside(site, found.payload)
        overlapped(sort, grouped.folders)
        return subfolders

    def _read_leases(self, locks: list[tuple[Entry, str]]) -> list[Lease]:
        return [lease for lease in overlapped(lambda lock: self._read_lease(*lock), locks) if lease]

    def _read_lease(self, entry: Entry, covers: str) -> Lease | None:
        """A lease is opened only when it has been written, since an open handle can block its replacement."""
        lease, since = self._leases.get(entry.path, (None, 0.0))
        looked = self.site.clock.monotonic()
        try:
            # A listing's times lag while a writer has the file open.
            if lease and lease.entry.is_same(self.site.disk.stat(entry.path)):
                return replace(lease, quiet=looked - since)
            lease = read_lease(self.site.disk, entry, covers)
        except Missing:
            return None
        self._leases[entry.path] = lease, self.site.clock.monotonic()
        return lease


def _is_current(item: Item, found: Group) -> bool:
    if item.payload != found.payload or item.marker != found.marker or item.companions != found.companions:
        return False
    if item.fault and "in use" in item.fault.evidence:
        return False
    return bool(item.marker) or not item.is_folder


def look_inside(site: Site, folder: Entry) -> Entry | None:
    """A folder's own marker."""
    if OUR_FOLDER.fullmatch(folder.name):
        return None
    marker = folder_marker(site.disk.list(folder.path, details=False), site.conventions)
    return marker and site.disk.stat(marker.path)


def stage_roots(site: Site, stage: Stage, troubles: list[Trouble]) -> list[Entry]:
    roots = site.layout.named(getattr(site.settings.folders, stage))
    for root in roots:
        if root.kind is not Kind.FOLDER:
            message = f"{site.disk.display(root.name)} is a {root.kind}, not a folder of this site."
            troubles.append(Trouble(root.name, message))
    return [root for root in roots if root.kind is Kind.FOLDER]


def too_deep(site: Site, path: str) -> Trouble:
    return Trouble(path, f"{site.disk.display(path)} is nested over the limit of {MAX_DEPTH} folders.")
