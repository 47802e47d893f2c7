"""Move an item's parts to another folder, checking that they are the ones that the caller saw."""

from handoff_gui.core.errors import Changed, HandoffError, Missing
from handoff_gui.core.files.entry import Entry, Kind, join
from handoff_gui.core.site.site import Site

from .copying import carry_across, is_across_volumes
from .item import Item
from .outputs import gather


def require_as_seen(site: Site, item: Item) -> None:
    seen = [part for part in (item.payload, item.marker) if part]
    for part in seen:
        now = site.disk.stat(part.path)
        if not now:
            raise Missing.at(part.path, "is no longer there")
        if not part.is_same(now):
            raise Changed(_difference(part, now))
    if not item.marker and not item.temp and site.disk.stat(join(item.folder, site.conventions.marker_for(item.name))):
        raise Changed.at(item.path, "has been given its marker since")
    if not item.payload and site.disk.stat(item.path):
        raise Changed.at(item.path, "has arrived since")
    if item.is_folder and not item.marker:
        size = sum(member.size for member in site.disk.walk(item.path) if member.kind is Kind.FILE)
        if size != item.size:
            raise Changed.at(item.path, f"has changed since: it had {item.size:,} bytes and now has {size:,}")


def _difference(seen: Entry, now: Entry | None) -> str:
    if now and now.size != seen.size:
        return f"{seen.path} has changed since: it had {seen.size:,} bytes and now has {now.size:,}."
    return f"{seen.path} has been written or replaced since."


def move_first_part(site: Site, item: Item, part: Entry, target: str, checked: bool, private: bool) -> None:
    """The move that decides between rivals. What turns out not to be the part that was seen goes back."""
    site.disk.move(part.path, target, private=private, parents=True)
    if not checked:
        return
    witness = item.marker if part.kind is Kind.FOLDER and item.marker and not item.outer_marker else part
    now = site.disk.stat(target if witness is part else join(target, witness.name))
    # A whole bundle may be claimed the moment that it enters `incoming/`, so there absence proves nothing.
    if (now or (private and witness is not part)) and not witness.is_same(now):
        try:
            site.disk.move(target, part.path)
        except HandoffError as error:
            raise Changed(f"{_difference(witness, now)} It is now at {target}. {error}") from error
        raise Changed(f"{_difference(witness, now)} It was put back.")


def move_other_parts(site: Site, item: Item, moves: list[tuple[Entry, str]], private: bool) -> None:
    for part, target in moves:
        try:
            site.disk.move(part.path, target, private=private)
        except Missing:
            if part is item.marker:
                raise


def put_away(site: Site, item: Item, folder: str, checked: bool = True, looked: bool = False) -> str:
    """Move an item to a folder in which its names can belong to nothing else, and return its new path.

    `looked` says that the caller has just made the check that comes before the move.
    """
    if checked and not looked:
        require_as_seen(site, item)
    item = gather(site, item)
    moves = [(part, join(folder, part.name)) for part in item.parts if part.folder != folder]
    if moves and is_across_volumes(site, item, folder):
        carry_across(site, item, folder, lambda copy: put_away(site, copy, folder, checked=False))
    elif moves:
        move_first_part(site, item, *moves[0], checked, private=True)
        move_other_parts(site, item, moves[1:], private=True)
    return join(folder, item.name)
