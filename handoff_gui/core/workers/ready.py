"""List what seems ready in incoming."""

from handoff_gui.core.bundles.describe import look_inside
from handoff_gui.core.bundles.grouping import Group, group
from handoff_gui.core.errors import Denied, Missing
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Site


def list_ready(site: Site) -> list[Group]:
    """What a listing suggests is ready, oldest first. Whether a folder has its marker is seen at the claim."""
    incoming = site.folder(Stage.INCOMING)
    ready: list[Group] = []
    pending = [incoming]
    while pending:
        folder = pending.pop()
        try:
            grouped = group(site.disk.list(folder), site.conventions)
        except Missing:
            continue
        except Denied:
            if folder == incoming:
                raise
            continue
        locked = {name.lower() for _, name in grouped.locks}
        if "" in locked:
            continue
        unmarked_too = site.conventions.complete_when == "renamed"
        found = [
            each for each in grouped.groups if each.marker or ((unmarked_too or _is_folder(each)) and not each.temp)
        ]
        for entry in grouped.folders:
            if folder == incoming and site.settings.folders.per_sender and not has_marker(site, entry):
                pending += [entry.path] * (entry.name.lower() not in locked)
            else:
                found.append(Group(entry.name, entry, lists=tuple(grouped.lists)))
        ready += [
            each
            for each in found
            if each.payload
            and each.payload.kind in (Kind.FILE, Kind.FOLDER)
            and not each.stage
            and each.name.lower() not in locked
        ]
    return sorted(ready, key=lambda waiting: (last_part(waiting).modified, waiting.name))


def _is_folder(waiting: Group) -> bool:
    return waiting.payload is not None and waiting.payload.kind is Kind.FOLDER


def last_part(waiting: Group) -> Entry:
    """The part whose time says when the bundle was sent."""
    part = waiting.marker or waiting.payload
    assert part
    return part


def has_marker(site: Site, folder: Entry) -> bool:
    try:
        return look_inside(site, folder) is not None
    except (Missing, Denied):
        return False
