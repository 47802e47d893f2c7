"""Shut a worker of ours out for good: retire its lease, and remove its folder, which is never made again."""

from contextlib import suppress

from msgspec.structs import replace

from handoff_gui.core.bundles.unique_folders import is_holder, remove_if_empty
from handoff_gui.core.errors import LeaseHeld, Missing, NameTaken
from handoff_gui.core.files.entry import join
from handoff_gui.core.site.conventions import RETIRED_LEASE, WORKER_LEASE
from handoff_gui.core.site.site import Site

from .lease import Lease, LeaseState, reread_lease


def current_lease(site: Site, run: str, seen: Lease | None = None) -> Lease | None:
    """The run's lease as the server has it now; None if it has been retired."""
    try:
        lease = reread_lease(site.disk, join(run, WORKER_LEASE), run)
    except Missing:
        return None
    unchanged = seen and seen.content == lease.content and seen.entry.is_same(lease.entry)
    return replace(lease, quiet=seen.quiet) if seen and unchanged else lease


def fence(site: Site, run: str, seen: Lease | None, server_now: float, force: bool = False) -> None:
    """Comes before any of the run's bundles is moved, so a worker that still finds its lease still has them."""
    if not (lease := current_lease(site, run, seen)):
        return
    state = lease.state(server_now, site.settings.waits.grace)
    vouched_for = state is LeaseState.OWNERLESS and seen and seen.content == lease.content
    if not (force or vouched_for or state is LeaseState.STALE):
        raise LeaseHeld(f"{lease.owner} is alive: it renewed its lease {lease.unwritten(server_now):.0f} s ago.")
    with suppress(Missing, NameTaken):
        site.disk.move(lease.path, join(run, RETIRED_LEASE))


def close_run(site: Site, run: str) -> bool:
    """Remove a fenced run's folder if it holds no more items. Until then its retired lease says whose they were."""
    disk = site.disk
    try:
        entries = disk.list(run, details=False)
    except Missing:
        return True
    ours = [entry for entry in entries if entry.name == RETIRED_LEASE]
    rest = [entry for entry in entries if entry not in ours and not site.conventions.is_clutter(entry.name)]
    if [entry for entry in rest if not (is_holder(site, entry) and remove_if_empty(site, entry.path))]:
        return False
    for entry in ours:
        disk.remove(entry.path)
    disk.remove_folder(run)
    return True
