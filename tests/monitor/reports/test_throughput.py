import math

from msgspec.structs import replace

from handoff_gui.core.stages.stage_items import StageItems
from handoff_gui.monitor.reports.throughput import flow
from handoff_gui.monitor.scan.archive import Archived, ArchiveView
from handoff_gui.monitor.scan.snapshot import Snapshot
from handoff_gui.monitor.status import Status

NOW = 1_800_000_000


def night(folder, waiting, finished):
    """All arrived an hour ago, and `finished` lists how many seconds ago each of the others was archived."""
    folder.bundle("incoming/a.csv")
    snapshot = folder.status().snapshot
    (item,) = snapshot.items["incoming"]
    item = replace(item, touched=NOW - 3600, marker=replace(item.marker, modified=NOW - 3600))
    rows = [Archived("archive", "b.csv", 1, NOW - ago, NOW - 3600) for ago in finished]
    items = {**snapshot.items, "incoming": StageItems([item] * waiting)}
    return flow(Status(Snapshot("site", NOW, items=items), ArchiveView(rows, len(rows)), [], []))


def test_the_backlog_is_rebuilt_from_the_files_and_its_end_is_estimated_at_the_recent_pace(folder):
    found = night(folder, 100, range(5, 3000, 10))
    assert (sum(found.arrivals), sum(found.completions), max(found.backlog), found.backlog[-1]) == (400, 300, 400, 100)
    assert (found.oldest_waiting, found.last_completion, found.clears_in) == (NOW - 3600, NOW - 5, 1000)


def test_a_backlog_that_nobody_works_on_never_clears(folder):
    assert night(folder, 100, [3000]).clears_in == math.inf


def test_with_nothing_waiting_there_is_no_estimate(folder):
    assert night(folder, 0, [5]).clears_in is None


def test_a_backlog_that_has_stopped_shrinking_has_no_end(folder):
    assert night(folder, 100, range(400, 3000, 10)).clears_in == math.inf
