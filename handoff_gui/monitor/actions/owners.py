"""Before anything is taken from a worker: what the operator must say, and the check at the moment of acting."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from handoff_gui.core.bundles.item import Item
from handoff_gui.core.errors import Changed, Denied, InUse, LeaseHeld, Missing, Unreadable
from handoff_gui.core.files.entry import Kind, join, parent
from handoff_gui.core.leases.fence import close_run, fence
from handoff_gui.core.leases.lease import Lease, LeaseState
from handoff_gui.core.leases.named_lease import SUFFIX, NamedLease
from handoff_gui.core.leases.retire import require_unchanged, retire
from handoff_gui.core.site.conventions import WORKER_LEASE
from handoff_gui.core.site.paths import Stage, run_of
from handoff_gui.core.site.site import Site
from handoff_gui.monitor.scan.snapshot import Snapshot

from .plans import Context, Need

_NEEDS = {LeaseState.STALE: Need.NOTHING, LeaseState.OWNERLESS: Need.WORD, LeaseState.LIVE: Need.FORCE}


@dataclass(frozen=True)
class Owner:
    folder: str = ""
    lease: Lease | None = None
    needs: Need = Need.NOTHING
    run: str | None = None

    @property
    def name(self) -> str:
        return self.lease.owner if self.lease else ""

    def confirm_gone(self, context: Context) -> None:
        if self.lease or self.folder:
            context.once(self.run or (self.lease.path if self.lease else self.folder), lambda: self._confirm(context))

    def _confirm(self, context: Context) -> None:
        site, lease, forced = context.site, self.lease, Need.FORCE in self.needs
        if self.run:
            fence(site, self.run, lease, context.server_now, forced)
        elif not lease:
            if site.disk.stat(join(self.folder, WORKER_LEASE)):
                raise Changed(f"A worker has taken a lease on {self.folder} since.")
        elif not forced:
            now = context.server_now  # before the look, so that the lease is known to be unwritten until then
            with suppress(Missing):
                require_unchanged(site, lease)
                if lease.state(now, site.settings.waits.grace) is LeaseState.LIVE:
                    raise LeaseHeld(f"{lease.owner} is alive by the file server's clock. Check this machine's clock.")

    def then(self, step: Callable[[Context], str]) -> Callable[[Context], str]:
        def run(context: Context) -> str:
            self.confirm_gone(context)
            return step(context)

        return run

    def retire(self, context: Context) -> str:
        site, lease = context.site, self.lease
        self.confirm_gone(context)
        if self.run:
            close_run(site, self.run)
            return ""
        assert lease
        if Need.FORCE not in self.needs and (why := holder_of(site, lease)):
            raise InUse(why)
        if lease.generation is not None and not lease.entry.folder and lease.path.lower().endswith(SUFFIX):
            NamedLease(site, lease.path[: -len(SUFFIX)]).supersede(lease, Need.FORCE in self.needs)
        return retire(site, lease, as_seen=Need.FORCE not in self.needs)


def holder_of(site: Site, lease: Lease) -> str:
    """Why a lock must stay: whoever has its file open would go on, and a second job would get a new file."""
    if lease.entry.kind is not Kind.FILE or lease.generation is not None or run_of(lease.path):
        return ""  # ours are fenced, and a frozen owner may have one open
    with suppress(Missing, Denied, Unreadable):
        # Twice, since a window may be reading it just now.
        if all(site.disk.is_locked(lease.path) or site.disk.is_held_open(lease.path) for _ in range(2)):
            return f"A running program holds {lease.path}. Stop that program first."
    return ""


def owner_of_lease(snapshot: Snapshot, lease: Lease) -> Owner:
    run = run_of(lease.path) if parent(lease.path) == lease.covers else None
    return Owner(lease.covers, lease, _NEEDS[snapshot.state(lease)], run if run == lease.covers else None)


def owner_of(snapshot: Snapshot, item: Item) -> Owner:
    """The owner of whichever half of the item is in `processing/` or under a lock."""
    split = snapshot.split_at.get(item.path)
    for half in (split.payload, split.marker) if split else (item,):
        lease = snapshot.lease_over(half.path)
        if half.run and not (lease and lease.covers == half.run):
            return Owner(half.run, snapshot.lease_over(half.run), run=half.run)
        if lease:
            return owner_of_lease(snapshot, lease)
        if half.stage is Stage.PROCESSING:
            return Owner() if snapshot.has_no_owner(half) else Owner(half.folder, needs=Need.WORD)
    return Owner()
