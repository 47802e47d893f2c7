"""Read lock files again and again. One is opened only when it has been written: an open handle can block its owner."""

from msgspec.structs import replace

from handoff_gui.core.basics.parallel import overlapped
from handoff_gui.core.errors import Missing
from handoff_gui.core.files.entry import Entry
from handoff_gui.core.leases.lease import Lease, read_lease
from handoff_gui.core.site.site import Site


class LeaseReader:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._known: dict[str, tuple[Lease, float]] = {}

    def read(self, locks: list[tuple[Entry, str]]) -> list[Lease]:
        """Each lock comes with the path that it covers."""
        return [lease for lease in overlapped(lambda lock: self._read_one(*lock), locks) if lease]

    def forget_except(self, leases: list[Lease]) -> None:
        self._known = {lease.path: self._known[lease.path] for lease in leases if lease.path in self._known}

    def _read_one(self, entry: Entry, covers: str) -> Lease | None:
        lease, since = self._known.get(entry.path, (None, 0.0))
        disk, clock = self._site.disk, self._site.clock
        looked = clock.monotonic()
        try:
            # A listing's times lag while a writer has the file open.
            if lease and lease.entry.is_same(disk.stat(entry.path)):
                return replace(lease, quiet=looked - since)
            lease = read_lease(disk, entry, covers)
        except Missing:
            return None
        self._known[entry.path] = lease, clock.monotonic()
        return lease
