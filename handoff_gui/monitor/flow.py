"""Is it moving? Worked out from the files' own times, so it covers the hours before the window was opened."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from ..core.site import Stage
from .arrivals import arrival_time
from .status import Status

NIGHT = 12 * 3600
_STEPS = (5, 10, 30, 60, 120, 300, 600, 900)
_BUCKETS = 48
_RECENT = 600.0


@dataclass(frozen=True)
class Flow:
    start: float
    step: float
    arrivals: list[int]
    completions: list[int]
    failures: list[int]
    backlog: list[int]
    """Waiting or running at the end of each step."""
    oldest_waiting: float | None
    last_completion: float | None
    clears_in: float | None
    """Seconds at the recent pace; None if nothing waits, and infinite if the backlog is not shrinking."""


def flow(status: Status) -> Flow:
    snapshot, now = status.snapshot, status.snapshot.now
    rows = status.archive.rows if status.archive else ()
    tonight = rows[: bisect_left(rows, NIGHT - now, key=lambda row: -row.finished)]
    waiting = [item for item in snapshot.items[Stage.INCOMING] if snapshot.is_complete(item)]
    failed = snapshot.items[Stage.ERROR]
    in_hand = [*waiting, *snapshot.items[Stage.PROCESSING]]
    completions = [*map(attrgetter("finished"), reversed(tonight))]
    failures = sorted(item.touched for item in failed)
    arrivals = sorted([*map(attrgetter("arrived"), tonight), *map(arrival_time, (*in_hand, *failed))])
    span = now - min([now, *arrivals[bisect_left(arrivals, now - NIGHT) :][:1], *completions[:1]])
    step = next((step for step in _STEPS if step * (_BUCKETS - 1) >= span), _STEPS[-1])
    edges = [(now // step + 1 - back) * step for back in range(_BUCKETS, -1, -1)]

    def after(times: list[float], moment: float) -> int:
        return len(times) - bisect_right(times, moment)

    def counts(times: list[float]) -> list[int]:
        return [after(times, start) - after(times, end) for start, end in pairwise(edges)]

    def backlog(moment: float) -> int:
        return max(len(in_hand) - after(arrivals, moment) + after(completions, moment) + after(failures, moment), 0)

    # From the recent peak, so that the burst that made the backlog does not count against clearing it.
    peak = max((edge for edge in reversed(edges) if now - max(_RECENT, step) <= edge < now), key=backlog, default=now)
    shrunk = backlog(peak) - len(in_hand)
    return Flow(
        *(edges[0], step, counts(arrivals), counts(completions), counts(failures), [*map(backlog, edges[1:])]),
        oldest_waiting=min((item.touched for item in waiting), default=None),
        last_completion=rows[0].finished if rows else None,
        clears_in=None if not waiting else len(in_hand) * (now - peak) / shrunk if shrunk > 0 else float("inf"),
    )
