"""Entering a folder that others write to, such as `incoming/`, without replacing anything.

A name is reserved by exclusively creating its marker's temp file, under one case-folded spelling.
"""

from collections.abc import Iterable
from contextlib import suppress

from handoff_gui.core.basics.retry import keep_trying
from handoff_gui.core.errors import Missing, NameTaken, Unreadable
from handoff_gui.core.files.entry import Kind, join
from handoff_gui.core.files.json_files import encode
from handoff_gui.core.files.names import LONGEST_NAME
from handoff_gui.core.site.conventions import RESERVATION
from handoff_gui.core.site.paths import Stage, is_our_name
from handoff_gui.core.site.site import Site

from .item import Item
from .moving import move_first_part, move_other_parts, require_as_seen


def reservation_path(folder: str, name: str) -> str:
    folded = name.casefold()
    while len(folded.encode(errors="replace")) + len(RESERVATION) > LONGEST_NAME:
        folded = folded[:-1]  # two long names then share a reservation, and take turns
    return join(folder, folded + RESERVATION)


def reserve(site: Site, folder: str, name: str, content: bytes, durable: bool = False) -> bool:
    """Returns False if a reservation with this very content was there: an interrupted try, which the caller ends."""
    path, second_chance = reservation_path(folder, name), iter([True])

    def attempt() -> bool:
        try:
            site.disk.create(path, content, durable, parents=True)
        except NameTaken:
            if not _holds(site, path, content):
                if not site.disk.is_in_the_way(path) and next(second_chance, False):
                    return attempt()
                raise NameTaken(
                    f"{site.disk.display(join(folder, name))} is reserved by another sender. "
                    f"If that sender has died, quarantine {path}."
                ) from None
            return False
        return True

    return keep_trying(attempt, NameTaken, site.disk.in_use_seconds)


def _holds(site: Site, path: str, content: bytes) -> bool:
    try:
        return site.disk.read(path) == content
    except (Missing, Unreadable):
        return False


def require_free(site: Site, folder: str, names: Iterable[str]) -> None:
    """Give the payload's name first: a claim takes the payload and then the marker, so this order misses neither."""
    for name in dict.fromkeys(names):
        if site.disk.is_in_the_way(join(folder, name)):
            raise NameTaken.at(site.disk.display(join(folder, name)), "is already there, and is never overwritten")


def _returning(item: Item) -> bytes:
    return encode({"returning": (item.outer_marker or item.parts[0]).path})


def looks_blocked(site: Site, item: Item, folder: str) -> bool:
    """Whether `enter` would be refused just now. It decides nothing."""
    if any(site.disk.is_in_the_way(join(folder, part.name)) for part in item.parts if part.folder != folder):
        return True
    reservation = reservation_path(folder, item.name)
    return site.disk.is_in_the_way(reservation) and not _holds(site, reservation, _returning(item))


def enter(site: Site, item: Item, folder: str, checked: bool = True) -> None:
    """Move an item into `folder`, or raise `NameTaken` and leave it where it is."""
    if checked:
        require_as_seen(site, item)
    parts = [part for part in item.parts if part.folder != folder]
    if not parts:
        return
    if item.is_reservation:
        move_first_part(site, item, parts[0], folder, checked, private=False)
        return
    reservation = reservation_path(folder, item.name)
    content = _returning(item)
    created = reserve(site, folder, item.name, content)
    try:
        wanted = [part.name for part in parts]
        if item.marker and item.marker.folder != folder:
            wanted.append(site.conventions.marker_for(item.name))
        require_free(site, folder, wanted)
        move_first_part(site, item, parts[0], folder, checked, private=False)
    except Exception:
        if created and _holds(site, reservation, content):  # a rival who took it over may have ended it
            site.disk.remove(reservation)
        raise
    # The payload holds the name from here, and a crash after the marker's move leaves nothing behind.
    if created or _holds(site, reservation, content):
        site.disk.remove(reservation)
    with suppress(Missing):  # a rival finishing the same move took the marker along
        move_other_parts(site, item, parts[1:], folder, private=False)


def sender_of(site: Site, item: Item) -> str:
    """The subfolder of `incoming/` that an item belongs in, at sites that have one for each sender."""
    last = site.paths.below(item.folder).rpartition("/")[2]
    if not (site.settings.folders.per_sender and last) or is_our_name(last):
        return ""
    if item.stage is Stage.INCOMING:
        return last
    found = site.disk.stat(join(site.folder(Stage.INCOMING), last))
    return last if found and found.kind is Kind.FOLDER else ""


def home_of(site: Site, item: Item) -> str:
    return join(site.folder(Stage.INCOMING), sender_of(site, item))
