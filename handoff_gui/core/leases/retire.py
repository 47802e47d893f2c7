"""Take a lock file out of use without deleting it."""

from contextlib import suppress

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.errors import Changed, NameTaken
from handoff_gui.core.files.entry import Kind, join
from handoff_gui.core.site.site import Site

from .lease import Lease, reread_lease


def require_unchanged(site: Site, lease: Lease, at: str | None = None) -> None:
    now = reread_lease(site.disk, at or lease.path)
    # A lock that cannot be opened has no fresh times, so its listing is all there is to compare.
    entry = now.entry if now.entry.size >= 0 else site.disk.stat(now.path)
    if entry and entry.kind is Kind.FOLDER and entry.modified != lease.entry.modified and not at:
        raise Changed.at(lease.path, "has been made again since")
    # Ours differ in content with each write. Linux's SMB client may still show the times of the name's last file.
    if now.content != lease.content or not (lease.generation is not None or lease.entry.is_same(entry)):
        raise Changed(f"{lease.path} has been written since, and now belongs to {now.owner}.")


def retire(site: Site, lease: Lease, as_seen: bool = True) -> str:
    """Move the lock that the caller saw into the site's records, and return where. Any other is left in place.

    Unless `as_seen`, its owner may have renewed it since.
    """
    if not as_seen and (now := reread_lease(site.disk, lease.path)).owner == lease.owner and now.pid == lease.pid:
        lease = now
    require_unchanged(site, lease)
    target = site.own_path(join("retired", f"{unique_token()}-{lease.entry.name[-200:]}"), near=lease.path)
    site.disk.move(lease.path, target, private=True, parents=True)
    try:
        require_unchanged(site, lease, target)
    except Changed:  # replaced between the look and the move
        with suppress(NameTaken):
            site.disk.move(target, lease.path)
        raise
    return target
