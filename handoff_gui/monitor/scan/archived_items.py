"""Read the archived bundles that someone asks about."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from handoff_gui.core.basics.parallel import overlapped
from handoff_gui.core.bundles.describe import describe, look_inside
from handoff_gui.core.bundles.grouping import Group, group
from handoff_gui.core.bundles.item import Item
from handoff_gui.core.errors import Missing
from handoff_gui.core.files.entry import Entry, Kind, join, parent
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Site
from handoff_gui.core.stages.containers import list_stage

from .archive import Archived

_FEW = 64


def archived_item(site: Site, row: Archived) -> Item:
    """One row of the archive, without holding a huge folder or asking after each of its files."""
    found = archived_items(site, [row.path], partial(_namesakes, site, row.name)) or archived_items(site, [row.path])
    if not found:
        raise Missing(f"{row.path} is no longer there.")
    return found[0]


def archived_items(site: Site, paths: Sequence[str], listing: Callable[[str], list[Entry]] | None = None) -> list[Item]:
    """The archived bundles at these paths or beneath them, with their manifests read."""
    wanted = set(paths)
    folders = {path if site.paths.is_stage(path) else parent(path) for path in paths}
    pending = sorted(folder for folder in folders if _leads_inside(site, folder))
    chosen: dict[str, tuple[str, Group]] = {}
    while pending:
        folder = pending.pop()
        whole = folder in wanted
        with suppress(Missing):
            entries = listing(folder) if listing and not whole else list_stage(site, folder)
            grouped = group(entries, site.conventions, finished=True)
            groups = [each for each in grouped.groups if whole or join(folder, each.name) in wanted]
            if site.paths.stage_of(folder) is Stage.INCOMING:
                groups, grouped.folders = [each for each in groups if each.stage is Stage.ARCHIVE], []
            for entry in (entry for entry in grouped.folders if whole or entry.path in wanted):
                if marker := look_inside(site, entry):
                    groups.append(Group(entry.name, entry, marker))
                else:
                    wanted.add(entry.path)
                    pending.append(entry.path)
            chosen.update((join(folder, each.name), (folder, each)) for each in groups if not each.temp)
    return overlapped(lambda found: describe(site, Stage.ARCHIVE, *found), list(chosen.values()))


def _namesakes(site: Site, name: str, folder: str) -> list[Entry]:
    """The entries that can bear on how a payload's name is grouped."""
    stem = (name.partition(".")[0] or name).lower()

    def keep(entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if stem in entry.name.lower()]

    named = site.disk.scan(folder, keep, details=False)
    if len(named) > _FEW:
        return site.disk.scan(folder, keep)
    return [entry for entry in overlapped(site.disk.stat, [entry.path for entry in named]) if entry]


def _leads_inside(site: Site, folder: str) -> bool:
    """Whether a path is in the archive, with no link on the way."""
    if site.paths.stage_of(folder) not in (Stage.ARCHIVE, Stage.INCOMING):
        return False
    while folder:
        entry = site.disk.stat(folder)
        if not entry or entry.kind is not Kind.FOLDER:
            return False
        folder = parent(folder)
    return True
