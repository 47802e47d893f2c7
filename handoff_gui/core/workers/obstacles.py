"""Why ready bundles cannot be claimed. Only a worker finds that out, so it leaves word for the monitor."""

from contextlib import suppress

from msgspec import Struct

from handoff_gui.core.errors import HandoffError
from handoff_gui.core.files.entry import Entry
from handoff_gui.core.files.json_files import decode, encode
from handoff_gui.core.leases.worker_lease import Run
from handoff_gui.core.site.site import Site

_FILE = "obstacles.json"
_MOST = 1000


class Obstacle(Struct, frozen=True):
    path: str
    modified: float
    """The payload's, which tells it from a later delivery of that name."""
    since: float
    why: str


def read_obstacles(site: Site) -> dict[str, Obstacle]:
    with suppress(HandoffError):
        return {each.path: each for each in decode(site.disk.read(site.own_path(_FILE)), list[Obstacle]) or ()}
    return {}


class Obstacles:
    """Workers share one file. Each writes what it meets, and an entry is void once its bundle has gone."""

    def __init__(self, run: Run) -> None:
        self.errors: dict[str, HandoffError] = {}
        self._run = run
        self._met: dict[str, Obstacle] = {}
        self._written: dict[str, Obstacle] = {}

    def meet(self, payload: Entry, error: HandoffError) -> bool:
        """Returns whether it is news."""
        known = self._met.get(payload.path)
        is_new = not known or known.modified != payload.modified
        if is_new:
            self._met[payload.path] = Obstacle(payload.path, payload.modified, self._run.server_now(), str(error)[:400])
        self.errors[payload.path] = error
        return not known

    def clear(self, path: str) -> None:
        self._met.pop(path, None)
        self.errors.pop(path, None)

    def keep_only(self, paths: set[str]) -> None:
        for path in self._met.keys() - paths:
            self.clear(path)

    def publish(self) -> None:
        if self._met == self._written:
            return
        site, entries = self._run.site, dict(self._met)
        for path, known in read_obstacles(site).items():
            mine = entries.get(path)
            if mine and mine.modified == known.modified:
                entries[path] = Obstacle(path, mine.modified, min(mine.since, known.since), mine.why)
            elif not mine and path not in self._written and site.disk.stat(path):
                entries[path] = known
        with suppress(HandoffError):  # the bundles are still reported as a backlog, without the reason
            site.disk.remove(site.own_path(_FILE))
            if entries:
                site.disk.create(site.own_path(_FILE), encode(list(entries.values())[:_MOST]), parents=True)
            self._written = dict(self._met)
