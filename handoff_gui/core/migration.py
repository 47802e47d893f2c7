"""Carry a site's keys over to the ledger that its settings name. The old ledger is left as it is."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from .environment import unique_token
from .errors import BadInput, Changed, LeaseHeld
from .folder_ledger import FolderLedger
from .item import run_of
from .ledger_homes import Home, Homes, add_home, follow_home, open_home, read_homes
from .ledger_url import SQLITE
from .site import Location, Site, Stage
from .survey import Survey

_BATCH = 1000


def pending_move(site: Site, homes: Homes) -> str:
    """Why workers refuse to start, if they do. A site with no keys yet just takes up the ledger that it names."""
    wanted = Home(site.settings.ledger.url)
    if homes.is_settled_at(wanted.url) or (wanted.url and not homes.current.url and FolderLedger(site).is_empty()):
        return ""
    if homes.current.url == wanted.url:
        return f"A move of the ledger of {site.root} has not ended. Workers refuse to start: run `handoff migrate`"
    return (
        f"The settings of {site.root} name {wanted}, but its keys are in {homes.current}. "
        "Workers refuse to start until `handoff migrate` has carried them over"
    )


def require_carried_over(site: Site) -> None:
    """For a worker, both before and after it takes its lease: then either it sees a move, or the move sees it."""
    while not (homes := read_homes(site)).is_settled_at(site.settings.ledger.url):
        if why := pending_move(site, homes):
            if read_homes(site) == homes:
                raise BadInput(f"{why}.")
            continue
        with suppress(Changed):  # by a worker that started at the same moment
            _move(site, homes, relocated=False, progress=None)
    follow_home(site)
    site.ledger.require_ready()


def migrate(site: Site | Location, *, relocated: bool = False, progress: Callable[[int], None] | None = None) -> int:
    """Returns how many keys it carried over. Repeating one that was interrupted finishes it.

    `relocated` says that the database itself has moved to the new address, so there is nothing to copy.
    """
    site = Site.of(site)
    site.reload()
    site.require_site()
    site.require_writable()
    homes = read_homes(site)
    copied = (
        0
        if homes.is_settled_at(site.settings.ledger.url) and not relocated
        else _move(site, homes, relocated, progress)
    )
    follow_home(site)
    return copied


def _move(site: Site, homes: Homes, relocated: bool, progress: Callable[[int], None] | None) -> int:
    url, old = site.settings.ledger.url, homes.current
    site_id = next((home.site_id for home in reversed(homes.records) if home.site_id), unique_token())
    new = Home(url, site_id, site.identity.host if url.startswith(SQLITE) else "")
    if relocated and not (url and old.url):
        raise BadInput("Only a database can have been relocated. To or from the folder, the keys must be copied.")
    source, target = None if relocated or url == old.url else open_home(site, old), open_home(site, new)
    _require_no_workers(site, homes)
    if source:
        source.require_ready()
        target.prepare()
    target.require_ready()
    if homes.records[-1:] != (replace(new, moving=True),):
        homes = add_home(site, homes, replace(new, moving=True))
    try:
        _require_no_workers(site, homes)
    except LeaseHeld:
        add_home(site, homes, old)  # or nobody could reclaim that worker
        raise
    copied, histories = 0, source.export() if source else iter(())
    while batch := list(islice(histories, _BATCH)):
        target.adopt(batch)
        copied += len(batch)
        if progress:
            progress(copied)
    add_home(site, homes, new)
    return copied


def _require_no_workers(site: Site, seen: Homes) -> None:
    """A dead one counts too: it may only be frozen, and would write to the old ledger when it woke."""
    site.reload()
    view = Survey(site).stage(Stage.PROCESSING)
    owners = [lease.owner for lease in view.leases if run_of(lease.path) and not lease.retired]
    if read_homes(site) != seen:
        raise Changed(f"Someone else is changing the ledger of {site.root}.")
    if owners or view.troubles:
        why = f"{owners[0]} holds a lease" if owners else view.troubles[0].message.rstrip(".")
        raise LeaseHeld(f"The ledger cannot be changed now: {why}. Stop all workers, and reclaim any that have died.")
