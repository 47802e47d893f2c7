"""Carry a site's keys over to the ledger that its settings name. The old ledger is left as it is."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.errors import BadInput, Changed, LeaseHeld, Missing
from handoff_gui.core.leases.lease import LeaseState
from handoff_gui.core.site.ledger_url import SQLITE
from handoff_gui.core.site.paths import Stage, run_of
from handoff_gui.core.site.site import Location, Site
from handoff_gui.core.stages.survey import Survey

from .base import History
from .folder import FolderLedger
from .homes import (
    Home,
    Homes,
    add_home,
    follow_home,
    keep_both_copies,
    ledger_of,
    open_database,
    open_home,
    read_homes,
    use_ledger,
)
from .turns import OtherFolder

if TYPE_CHECKING:
    from .sql import SqlLedger

Progress = Callable[[int], None]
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


def require_no_lost_keys(site: Site, homes: Homes) -> None:
    """A site that has done work, and has no record of any ledger, may have lost the record of this database."""
    if _lost_ids(site, homes) and read_homes(site) == homes:
        raise OtherFolder(
            f"{site.root} has done work and has no record of its ledger, but {site.settings.ledger.url} holds keys "
            "that may be its own. Workers refuse to start. If they are, run `handoff migrate --relocated`. "
            "If they are another site's, run `handoff migrate --separate`."
        )


def _lost_ids(site: Site, homes: Homes) -> list[str]:
    if homes.records or not site.settings.ledger.url or not FolderLedger(site).is_empty():
        return []
    database = open_database(site, _home_here(site, ""))
    for stage in (Stage.ARCHIVE, Stage.ERROR):
        with suppress(Missing):
            if site.disk.scan(site.folder(stage), lambda entries: next(iter(entries), None), details=False):
                return database.namesakes()
    return []


def require_carried_over(site: Site) -> None:
    """For a worker, both before and after it takes its lease: then either it sees a move, or the move sees it."""
    follow_home(site)  # a ledger that may not be opened comes first, as it does in `status`
    while not (homes := read_homes(site)).is_settled_at(site.settings.ledger.url):
        if why := pending_move(site, homes):
            if read_homes(site) == homes:
                raise BadInput(f"{why}.")
            continue
        with suppress(Changed):  # by a worker that started at the same moment
            _carry_over(site, homes, progress=None)
    _settle(site)


def _settle(site: Site) -> None:
    homes = follow_home(site)
    ledger_of(site).require_ready()
    keep_both_copies(site, homes)
    if homes.current.url and not (ledger := cast("SqlLedger", ledger_of(site))).newest_turn():
        ledger.take_turn()  # from here on, a copy can be told from this folder


def migrate(
    site: Site | Location,
    *,
    relocated: bool = False,
    separate: bool = False,
    without_keys: bool = False,
    progress: Progress | None = None,
) -> int:
    """Returns how many keys it carried over. Repeating one that was interrupted finishes it.

    `relocated` says that the database or the site itself has moved, so there is nothing to copy.
    `separate` gives this folder keys of its own, where it has shared them with a copy or with its original.
    `without_keys` leaves even its own behind then, and so needs no access to the old ledger.
    """
    if relocated and separate:
        raise BadInput("A site is either relocated or separate. Choose one.")
    if without_keys and not separate:
        raise BadInput("Only a site that is made separate can begin without keys.")
    site = Site.of(site)
    site.reload()
    site.require_site()
    site.require_writable()
    homes, copied = read_homes(site), 0
    if relocated:
        _relocate(site, homes)
    elif separate:
        copied = _separate(site, homes, without_keys, progress)
    elif not homes.is_settled_at(site.settings.ledger.url):
        copied = _carry_over(site, homes, progress)
    _settle(site)
    return copied


def _home_here(site: Site, site_id: str) -> Home:
    url = site.settings.ledger.url
    return Home(url, site_id, site.identity.host if url.startswith(SQLITE) else "")


def _carry_over(site: Site, homes: Homes, progress: Progress | None) -> int:
    url, old = site.settings.ledger.url, homes.current
    require_no_lost_keys(site, homes)
    if url == old.url:  # a move that was begun is called off
        return _move(site, homes, _home_here(site, old.site_id), None, progress)
    # Otherwise a new id, since a copy of this site may have taken the old one to the same database.
    begun = homes.records[-1].site_id if homes.is_moving and homes.records[-1].url == url else ""
    new, source = _home_here(site, begun or unique_token()), open_home(site, old)
    source.require_ready()
    return _move(site, homes, new, source.export, progress)


def _separate(site: Site, homes: Homes, without_keys: bool, progress: Progress | None) -> int:
    old, new = homes.current, _home_here(site, unique_token())
    if not (old.url or (new.url and FolderLedger(site).is_empty())):
        raise BadInput(f"The keys of {site.root} are in its ledger folder, so they are its own already.")
    if without_keys or not old.url:
        return _move(site, homes, new, lambda: iter(()), progress, despite_dead_workers=True)
    source = open_database(site, old)
    source.require_keys()
    return _move(site, homes, new, source.export_own, progress, despite_dead_workers=True)


def _relocate(site: Site, homes: Homes) -> None:
    ids = [homes.current.site_id] if homes.current.url else _lost_ids(site, homes)
    if not (ids and site.settings.ledger.url):
        raise BadInput("Only a database can have been relocated. To or from the folder, the keys must be copied.")
    if len(ids) > 1:
        raise BadInput(f"Several sites named {site.name} have keys there. Restore this one's ledger folder.")
    new = _home_here(site, ids[0])
    target = open_database(site, new)
    target.require_keys()
    if new != homes.current or homes.is_moving:
        _move(site, homes, new, None, None, despite_dead_workers=True)
    target.take_turn(by_force=True)
    use_ledger(site, new, target)


def _move(
    site: Site,
    homes: Homes,
    new: Home,
    export: Callable[[], Iterator[History]] | None,
    progress: Progress | None,
    despite_dead_workers: bool = False,
) -> int:
    """With no `export`, the keys are there already."""
    old, target = homes.current, open_home(site, new)
    database = cast("SqlLedger", target) if new.url else None
    _require_no_workers(site, homes, despite_dead_workers)
    if export:
        target.prepare()
    if database:
        database.require_keys()
    else:
        target.require_ready()
    if homes.records[-1:] != (replace(new, moving=True),):
        homes = add_home(site, homes, replace(new, moving=True))
    try:
        _require_no_workers(site, homes, despite_dead_workers)
    except LeaseHeld:
        add_home(site, homes, old)  # or nobody could reclaim that worker
        raise
    if database and export:
        database.take_turn()
    copied, histories = 0, export() if export else iter(())
    while batch := list(islice(histories, _BATCH)):
        target.adopt(batch)
        copied += len(batch)
        if progress:
            progress(copied)
    add_home(site, homes, new)
    return copied


def _require_no_workers(site: Site, seen: Homes, despite_dead: bool) -> None:
    """A dead one counts too: it may only be frozen, and would write to the old ledger when it woke.

    But a copy or a backup holds leases that nobody can reclaim until it has a ledger again.
    """
    site.reload()
    view = Survey(site).stage(Stage.PROCESSING)
    leases = [lease for lease in view.leases if run_of(lease.path) and not lease.retired]
    if leases and despite_dead:
        now, grace = site.server_time(), site.settings.waits.grace
        leases = [lease for lease in leases if lease.state(now, grace) is not LeaseState.STALE]
    if read_homes(site) != seen:
        raise Changed(f"Someone else is changing the ledger of {site.root}.")
    if leases or view.troubles:
        why = f"{leases[0].owner} holds a lease" if leases else view.troubles[0].message.rstrip(".")
        then = "wait until their leases are stale" if despite_dead else "reclaim any that have died"
        raise LeaseHeld(f"The ledger cannot be changed now: {why}. Stop all workers, and {then}.")
