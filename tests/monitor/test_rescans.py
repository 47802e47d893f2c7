"""What is kept from scan to scan, or done in steps, gives the same result as doing it all afresh."""

import random
import shutil
from operator import itemgetter
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as some

from handoff_gui.core import stepwise
from handoff_gui.monitor.archive import ArchiveIndex
from handoff_gui.monitor.scanner import Scanner
from handoff_gui.monitor.status import Status
from tests.sites import HOUR, ShiftedClock


@given(some.lists(some.integers(0, 12), max_size=200), some.booleans(), some.sampled_from([2, 16, 40]))
def test_sorting_in_steps_is_sorting(keys, reverse, part):
    rows, key = list(enumerate(keys)), itemgetter(1)
    with patch.object(stepwise, "PART", part):
        assert stepwise.sorted_stepwise(rows, key, reverse) == sorted(rows, key=key, reverse=reverse)


def test_the_archive_stays_whole_and_in_order_as_its_folders_change(folder):
    chance, index = random.Random(7), ArchiveIndex(folder.site())
    for number in range(60):
        place = chance.choice(["archive", "archive/day-1", "archive/day-2", "archive/day-2/late"])
        if number % 7 == 6 and place != "archive":
            shutil.rmtree(folder / place, ignore_errors=True)
        else:
            folder.bundle(f"{place}/{number}.csv")
        index.site.reload()
        kept, fresh = index.scan(), ArchiveIndex(folder.site()).scan()
        assert (kept.count, len(kept.rows), set(kept.rows)) == (fresh.count, fresh.count, set(fresh.rows))
        assert [row.finished for row in kept.rows] == sorted((row.finished for row in fresh.rows), reverse=True)
        assert index.scan() is kept


def test_a_diagnosis_from_what_was_kept_is_that_of_a_first_look(folder):
    chance, clock = random.Random(11), ShiftedClock(1)
    scanner = Scanner(folder.site(None, clock=clock))
    changes = [
        lambda name: folder.bundle(f"incoming/{name}"),
        lambda name: folder.bundle(f"incoming/{name}", size=1),
        lambda name: folder.bundle(f"incoming/{name}", name.encode() * 2, idempotencyKey="shared"),
        lambda name: (folder / f"incoming/{name}.lock").exists() or folder.put(f"incoming/{name}.lock", b""),
        lambda name: (folder / f"incoming/{name}.lock").unlink(missing_ok=True),
        lambda name: (folder / f"incoming/{name}.done").unlink(missing_ok=True),
        lambda name: folder.put(f"ledger/key-{name}.processed", b""),
        lambda name: folder.bundle(f"error/{name}"),
        lambda name: (folder / f"error/{name}").unlink(missing_ok=True),
        lambda _: setattr(clock, "seconds", chance.choice([1, 0.1 * HOUR, 2 * HOUR])),
    ]
    seen = set()
    for _ in range(150):
        chance.choice(changes)(f"{chance.randrange(6)}.csv")
        scans = scanner.scan(), Scanner(folder.site(None, clock=clock)).scan()
        kept, fresh = (
            {(p.code, p.cause, path) for p in Status.of(x, None).problems for path in p.paths} for x in scans
        )
        assert kept == fresh
        seen |= {code for code, _, _ in kept}
    assert {"backlog", "duplicate", "key-conflict", "failed", "size-mismatch", "missing-marker"} <= seen


def test_a_rescan_with_no_change_goes_through_no_sound_bundle(folder):
    for number in range(3):
        folder.bundle(f"incoming/{number}.csv")
        folder.bundle(f"error/failed-{number}.csv")
    scanner = Scanner(folder.site(clock=ShiftedClock(1)))
    first, second = (Status.of(scanner.scan(), None) for _ in range(2))
    assert [problem.code for problem in second.problems] == ["failed", "backlog"]
    assert all(one.evidence is other.evidence for one, other in zip(first.problems, second.problems, strict=True))


def test_a_path_gets_the_problem_that_says_most_however_large_that_is(folder, monkeypatch):
    for number in range(3):
        folder.bundle(f"error/{number}.csv", size=1)
    folder.bundle("incoming/a.csv")
    for indexed in (0, 2, 3):
        monkeypatch.setattr("handoff_gui.monitor.status._INDEXED", indexed)
        found = folder.status()
        problems = map(found.problem_at, ("error/1.csv", "incoming/a.csv", "incoming/b.csv"))
        assert [problem and problem.code for problem in problems] == ["size-mismatch", "backlog", None]
