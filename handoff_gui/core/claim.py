"""Find ready bundles, and claim one: the payload first, because other programs contend for it too."""

import time
from contextlib import suppress

from msgspec.structs import replace

from .describe import describe
from .entry import Entry, Kind, join
from .errors import Denied, InUse, Missing, Unreadable
from .grouping import Group, group
from .item import Item
from .run import Run
from .site import Site, Stage
from .survey import look_inside

_MARKER_SETTLES = 0.5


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
        unmarked_too = site.conventions.complete_when == "renamed"
        found = [
            each for each in grouped.groups if each.marker or ((unmarked_too or _is_folder(each)) and not each.temp)
        ]
        for entry in grouped.folders:
            if folder == incoming and site.settings.folders.per_sender and not _has_marker(site, entry):
                pending.append(entry.path)
            else:
                found.append(Group(entry.name, entry))
        ready += [
            each
            for each in found
            if each.payload and each.payload.kind in (Kind.FILE, Kind.FOLDER) and each.name.lower() not in locked
        ]
    return sorted(ready, key=_arrival)


def _is_folder(waiting: Group) -> bool:
    return waiting.payload is not None and waiting.payload.kind is Kind.FOLDER


def _arrival(waiting: Group) -> tuple[float, str]:
    last_part = waiting.marker or waiting.payload
    return last_part.modified if last_part else 0.0, waiting.name


class HalfClaimed(Exception):
    """The payload moved and its marker did not follow, so what moved must go back."""

    def __init__(self, item: Item) -> None:
        self.item = item


def claim(run: Run, waiting: Group) -> Item | None:
    """Returns None if a rival was first, or if it turns out not to be ready."""
    site, payload = run.site, waiting.payload
    assert payload
    needs_inner_marker = (
        payload.kind is Kind.FOLDER and not waiting.marker and site.conventions.complete_when != "renamed"
    )
    if needs_inner_marker and not _has_marker(site, payload):
        return None
    sender = payload.folder.partition("/")[2]
    names = [part.name for part in (payload, waiting.marker, *waiting.companions) if part]
    folder = run.shelf.place(names, sender)
    try:
        run.shelf.make(folder)
        site.disk.move(payload.path, join(folder, payload.name), private=True)
    except (Missing, InUse, Denied, Unreadable) as error:
        run.shelf.unplace(folder, names, sender)
        if isinstance(error, Missing):
            return None
        raise
    # The listing may describe an earlier delivery of this name, so none of its sizes is kept.
    held = Group(waiting.name, replace(payload, folder=folder, size=-1))
    try:
        for companion in waiting.companions:
            with suppress(Missing):
                site.disk.move(companion.path, join(folder, companion.name), private=True)
                held.companions += (replace(companion, folder=folder),)
        if waiting.marker:
            site.disk.move(waiting.marker.path, join(folder, waiting.marker.name), private=True)
            held.marker = replace(waiting.marker, folder=folder, size=-1)
            if not waiting.marker.size:
                _let_settle(site, waiting.marker.modified)
        elif payload.kind is Kind.FOLDER:
            held.marker = look_inside(site, replace(payload, folder=folder))
            if needs_inner_marker and not held.marker:
                raise Missing(payload.path)
        return describe(site.disk, Stage.PROCESSING, folder, held)
    except (Missing, InUse, Denied, Unreadable) as error:
        path = join(folder, held.name)
        item = Item(Stage.PROCESSING, path, folder, held.name, held.payload, held.marker, held.companions)
        raise HalfClaimed(item) from error


def _has_marker(site: Site, folder: Entry) -> bool:
    try:
        return look_inside(site, folder) is not None
    except (Missing, Denied):
        return False


def _let_settle(site: Site, created: float) -> None:
    """A sender that writes its marker in place shows an empty one for an instant, and its key must not be missed."""
    age = site.clock.now() - created
    if abs(age) < _MARKER_SETTLES:
        time.sleep(_MARKER_SETTLES - max(age, 0))
