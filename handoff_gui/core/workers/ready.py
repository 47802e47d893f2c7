"""List what seems ready in incoming."""

from contextlib import suppress

from handoff_gui.core.bundles.grouping import Group, group
from handoff_gui.core.errors import Denied, Missing
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Site
from handoff_gui.core.stages.containers import has_marker, is_container, list_stage


def list_ready(site: Site) -> list[Group]:
    """What a listing suggests is ready, oldest first. Whether a folder has its marker is seen at the claim."""
    site.folder(Stage.INCOMING)  # refuses a link or a file of that name
    roots = [root.path for root in site.layout.named_roots(Stage.INCOMING)] or site.paths.roots(Stage.INCOMING)
    ready: list[Group] = []
    pending = list(roots)
    while pending:
        folder = pending.pop()
        try:
            grouped = group(list_stage(site, folder), site.conventions)
        except Missing:
            continue
        except Denied:
            if folder in roots:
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
            if entry.name.lower() in locked:
                continue
            if _only_holds_bundles(site, entry):
                pending.append(entry.path)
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


def _only_holds_bundles(site: Site, folder: Entry) -> bool:
    with suppress(Denied):
        return is_container(site, folder) and not has_marker(site, folder)
    return False


def _is_folder(waiting: Group) -> bool:
    return waiting.payload is not None and waiting.payload.kind is Kind.FOLDER


def last_part(waiting: Group) -> Entry:
    """The part whose time says when the bundle was sent."""
    part = waiting.marker or waiting.payload
    assert part
    return part
