"""What is kept from scan to scan, or done in steps, gives the same result as doing it all afresh."""

import random
import shutil
from operator import itemgetter
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as some

from handoff_gui.core.basics import stepwise
from handoff_gui.core.ledger.base import NEW, Event, Record
from handoff_gui.core.ledger.homes import ledger_of
from handoff_gui.monitor.scan.archive import ArchiveIndex
from handoff_gui.monitor.scan.archived_items import archived_item, archived_items
from handoff_gui.monitor.scan.scanner import Scanner
from handoff_gui.monitor.status import Status
from tests.sites import HOUR, ShiftedClock


@given(some.lists(some.integers(0, 12), max_size=200), some.booleans(), some.sampled_from([2, 16, 40]))
def test_sorting_in_steps_is_sorting(keys, reverse, part):
    rows, key = list(enumerate(keys)), itemgetter(1)
    with patch.object(stepwise, "PART", part):
        assert stepwise.sorted_stepwise(rows, key, reverse) == sorted(rows, key=key, reverse=reverse)


def test_the_archive_stays_whole_and_in_order_as_its_folders_change(folder):
    site = folder.site()
    chance, index = random.Random(7), ArchiveIndex(site)
    for number in range(60):
        place = chance.choice(["archive", "archive/day-1", "archive/day-2", "archive/day-2/late"])
        if number % 7 == 6 and place != "archive":
            shutil.rmtree(folder / place, ignore_errors=True)
        else:
            folder.bundle(f"{place}/{number}.csv")
        site.reload()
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


@pytest.mark.parametrize("namesakes", [0, 70])
def test_one_archived_row_is_read_as_it_is_with_its_whole_folder(folder, namesakes):
    for name in ("a.csv", "A2.csv", "b.csv.gz", "plain", *(f"a-{number}.csv" for number in range(namesakes))):
        folder.bundle(f"archive/{name}")
    for name in ("a.sha256", "a2.CSV.log", "b.csv", "b.csv.md5", "c.xml", "c.ok", "d.csv.done", "e/manifest.json"):
        folder.put(f"archive/{name}", b"{}")
    site = folder.site()
    one_by_one = {archived_item(site, row) for row in ArchiveIndex(site).scan().rows}
    assert (len(one_by_one), one_by_one) == (8 + namesakes, set(archived_items(site, ["archive"])))


@pytest.mark.parametrize("others", [0, 900])
def test_many_keys_get_the_answers_that_each_would_whether_the_ledger_is_listed_or_not(folder, others):
    keys = [*(f"key-{number}" for number in range(100)), "Upper", "upper", "Größe", "x/1", "ours"]
    for name in ("key-7", "KEY-8", "Upper", "Größe", *range(others)):
        folder.put(f"ledger/{name}.processed", b"")
    ledger = ledger_of(folder.site())
    ledger.append(NEW, Record(Event.STARTED, "ours"))
    expected = [ledger.state(key) for key in keys]
    assert (ledger.states(keys), ledger.states(keys)) == (expected, expected)
    assert {"key-7", "Upper", "Größe", "ours"} <= {
        key for key, state in zip(keys, expected, strict=True) if state != NEW
    }


def test_an_archived_row_is_found_even_where_other_names_decide_what_it_is(folder):
    folder.put("handoff.toml", "[files]\nmarkers = ['done_*']\n")
    for name in ("d.done", "done_d"):
        folder.put(f"archive/{name}", b"")
    rows = ArchiveIndex(site := folder.site()).scan().rows
    assert sorted(archived_item(site, row).name for row in rows) == ["d", "done_d"]
