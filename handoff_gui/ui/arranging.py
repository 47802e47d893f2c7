"""Filter and sort a picture into the panes' rows. This runs off the window's thread."""

import heapq
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from ..core.item import Item
from ..core.lease import Lease
from ..core.site import Stage
from ..monitor.activity import Happening, timeline
from ..monitor.flow import Flow, flow
from ..monitor.problems import Cause
from ..monitor.states import search_archive, search_items
from .scene import Scene
from .table import Column

_PART = 8192


@dataclass(frozen=True)
class Wishes:
    search: str
    claims: tuple[str, ...]
    cause: str | None
    sorting: Mapping[Stage, tuple[Column | None, bool]]


@dataclass(frozen=True)
class Arrangement:
    scene: Scene
    rows: Mapping[Stage, Sequence[Any]]
    leases: Sequence[Lease]
    happenings: Sequence[Happening]
    flow: Flow
    cause: Cause | None
    is_filtered: bool


class Arranger:
    """Rows that have not changed keep their list, which tells the pane that there is nothing to do."""

    def __init__(self) -> None:
        self._rows: dict[Stage, Sequence[Any]] = {}
        self._inputs: dict[Stage, object] = {}
        self._flow: tuple[float, bool, Flow] | None = None

    def arrange(self, scene: Scene, wishes: Wishes) -> Arrangement:
        status, snapshot = scene.status, scene.snapshot
        _ = snapshot.counts  # worked out here, and kept for the window's thread
        cause = next((cause for cause in status.causes if cause.key == wishes.cause), None)
        paths = set(cause.paths) if cause else set()
        leases = [lease for lease in snapshot.leases if lease.path in paths]
        only = paths if leases or not paths.isdisjoint(snapshot.by_path) else None
        flagged = {path for path, problem in status.flags.items() if problem.code != "backlog"}
        for stage, items in snapshot.items.items():
            # States change with time, so a pane that is sorted by a column is always sorted again.
            inputs = (
                items,
                only,
                wishes.search,
                wishes.search and snapshot.leases,
                flagged,
                wishes.sorting[stage][0] and object(),
            )
            if inputs == self._inputs.get(stage):
                continue
            self._inputs[stage] = inputs
            kept = [item for item in items if item.path in only] if only else items
            kept = search_items(snapshot, kept, wishes.search) if wishes.search else kept
            rows = self._sorted(scene, stage, kept, flagged, *wishes.sorting[stage])
            if rows != self._rows.get(stage):
                self._rows[stage] = rows
        self._arrange_archive(scene, wishes, hidden=bool(only))
        leases = (
            leases if only else [x for x in snapshot.leases if wishes.search.lower() in f"{x.owner} {x.path}".lower()]
        )
        leases.sort(key=lambda lease: (lease.path not in status.flags, lease.owner, lease.path))
        happenings = timeline(scene.picture.happenings, scene.picture.journal)
        return Arrangement(
            scene, dict(self._rows), leases, happenings, self._flow_of(scene), cause, bool(only or wishes.search)
        )

    def _sorted(
        self,
        scene: Scene,
        stage: Stage,
        items: Sequence[Item],
        flagged: set[str],
        column: Column | None,
        descending: bool,
    ) -> list[Item]:
        rows = sorted(items, key=attrgetter("path"), reverse=(newest_first := stage in (Stage.ERROR, Stage.QUARANTINE)))
        rows.sort(key=attrgetter("touched"), reverse=newest_first)
        if column and column.order:
            rows.sort(key=column.order(scene), reverse=descending)
        elif flagged:  # what needs a person comes first
            rows.sort(key=lambda item: item.path not in flagged)
        return rows

    def _arrange_archive(self, scene: Scene, wishes: Wishes, hidden: bool) -> None:
        archive, (column, descending) = scene.status.archive, wishes.sorting[Stage.ARCHIVE]
        inputs = archive, wishes.search, wishes.claims, hidden, column, descending
        if inputs == self._inputs.get(Stage.ARCHIVE):
            return
        rows = archive.rows if archive and not hidden else ()
        rows = search_archive(rows, wishes.search, wishes.claims) if wishes.search else rows
        if column and column.order:
            rows = _sorted_in_parts(rows, column.order(scene), descending)
        self._rows[Stage.ARCHIVE], self._inputs[Stage.ARCHIVE] = rows, inputs

    def _flow_of(self, scene: Scene) -> Flow:
        started, has_archive = time.monotonic(), scene.status.archive is not None
        if not self._flow or started >= self._flow[0] or has_archive != self._flow[1]:
            found = flow(scene.status)
            self._flow = started + 100 * (time.monotonic() - started), has_archive, found
        return self._flow[2]


def _sorted_in_parts(rows: Sequence[Any], key: Callable[[Any], Any], descending: bool) -> list[Any]:
    """One call of `sorted` keeps the interpreter, and so the window's thread, for as long as it takes."""
    parts = [sorted(rows[start : start + _PART], key=key, reverse=descending) for start in range(0, len(rows), _PART)]
    return list(heapq.merge(*parts, key=key, reverse=descending))
