"""A worker beside senders that write in place."""

import json
import os
import sys
import threading

import pytest

from handoff_gui.core import Outcome, publish, work
from handoff_gui.core.workers import lookout
from handoff_gui.monitor.actions import Choice
from tests.faults.taps import Tap
from tests.sites import BODY, HOUR, manifest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is writing")


@pytest.fixture
def during_the_wait(folder, monkeypatch):
    """Each of the given steps happens in one pause of the worker."""
    steps = []
    folder.put("handoff.toml", "[waits]\nsettle = 0.5")
    monkeypatch.setattr(lookout.Lookout, "_pause", lambda _: steps.pop(0)() if steps else threading.Event().wait(0.02))
    return steps.extend


def seen_by_a_worker(folder):
    seen = []
    work(folder.site(grace=None), lambda job: seen.append((job.path.read_bytes(), job.key)), drain=True)
    return seen


@pytest.mark.parametrize(
    "marker", [b"", b"ok", {"size": len(BODY)}, {"hash": "0" * 64}, {"recordCount": 7}, manifest("a.csv", b"old")]
)
def test_a_leftover_marker_proves_nothing(folder, marker):
    folder.put("incoming/a.csv.done", marker, age=HOUR)
    folder.put("incoming/a.csv")
    assert folder.drain() == []
    assert folder.names("incoming") == ["a.csv"]
    assert folder.codes() == {"early-marker"}
    assert folder.codes(grace=None) == set(), "it may still be on its way"
    folder.put("incoming/a.csv.done", b"")
    assert folder.drain() == ["a.csv"]


@pytest.mark.parametrize("marker", [manifest("a.csv"), {"recordCount": 2}])
def test_an_early_marker_whose_hash_or_count_holds_is_enough(folder, marker):
    folder.put("incoming/a.csv.done", marker, age=HOUR)
    folder.put("incoming/a.csv")
    assert folder.codes() == set()
    assert folder.drain() == ["a.csv"]


def test_a_site_can_accept_early_markers(folder):
    folder.put("handoff.toml", "[files]\nearly_markers = true")
    folder.put("incoming/a.csv.done", b"", age=HOUR)
    folder.put("incoming/a.csv")
    assert folder.codes() == set()
    assert folder.drain() == ["a.csv"]


def test_a_payload_that_keeps_a_date_from_a_fast_clock_is_not_late(folder):
    folder.put("incoming/a.csv", age=-HOUR)
    folder.put("incoming/a.csv.done", b"")
    assert folder.drain() == ["a.csv"]


@pytest.mark.parametrize(
    ("marker", "key"), [(b"", None), ({"idempotencyKey": "k"}, "k"), (manifest("a.csv", b"old"), None)]
)
def test_vouching_for_an_early_marker_keeps_its_key_unless_it_describes_other_content(folder, marker, key):
    folder.put("incoming/a.csv.done", marker, age=HOUR)
    folder.put("incoming/a.csv")
    assert not folder.act("vouch", "incoming/a.csv", reason="the sender says so").refused
    keys = []
    folder.drain(lambda job: keys.append(job.key))
    assert keys == [key]


def test_restoring_is_not_vouching(folder):
    folder.put("incoming/a.csv.done", b"", age=HOUR)
    folder.put("incoming/a.csv")
    assert folder.act("quarantine", "incoming").done and folder.act("restore", "quarantine").done
    assert folder.drain() == []


@pytest.mark.parametrize("stage", ["error", "processing/w1"])
def test_a_file_that_was_corrected_by_hand_runs_when_it_is_sent_back(folder, stage):
    folder.put(f"{stage}/a.csv.done", b"", age=HOUR)
    folder.put(f"{stage}/a.csv")
    folder.act("retry" if stage == "error" else "reclaim", stage, reason="corrected", in_doubt=Choice.RERUN)
    assert folder.drain() == ["a.csv"]


@pytest.mark.parametrize("marker", [b"", b"ok", manifest("a.csv", idempotencyKey=None)])
def test_a_payload_that_follows_its_marker_at_once_runs_when_it_has_stopped_growing(folder, during_the_wait, marker):
    folder.put("incoming/a.csv.done", marker, age=0.1)
    folder.put("incoming/a.csv", BODY[:5])
    during_the_wait([lambda: folder.put("incoming/a.csv", BODY[:9]), lambda: folder.put("incoming/a.csv")])
    assert seen_by_a_worker(folder) == [(BODY, None)]


def test_a_marker_that_is_filled_later_keeps_its_key(folder, during_the_wait):
    folder.put("incoming/a.csv", age=1)
    folder.put("incoming/a.csv.done", b"")
    contents = [b'{"idempotencyKey": ', b'{"idempotencyKey": "k"}']
    during_the_wait([lambda content=content: folder.put("incoming/a.csv.done", content) for content in contents])
    assert seen_by_a_worker(folder) == [(BODY, "k")]


@linux_only
@pytest.mark.parametrize("part", ["a.csv", "a.csv.done"])
def test_a_part_that_is_open_for_writing_waits_however_old_it_is(folder, part):
    folder.put("incoming/a.csv", age=HOUR)
    folder.put("incoming/a.csv.done", b"", age=HOUR)
    with open(folder / f"incoming/{part}", "ab"):
        assert folder.drain() == []
        assert "open for writing" in folder.status().problems[0].message
    assert folder.drain() == ["a.csv"]


def test_an_upload_that_began_after_the_listing_is_left_to_its_sender(folder):
    def a_rival_takes_b_and_the_next_upload_begins(job):
        (folder / "incoming/b.csv.done").unlink()
        folder.put("incoming/b.csv", b"half")

    folder.publish("a.csv")
    folder.publish("b.csv")
    site, moved = folder.site(), []
    site.disk.native = Tap(lambda name, *paths: name == "move" and moved.append(os.path.basename(paths[0])))
    assert work(site, a_rival_takes_b_and_the_next_upload_begins, drain=True) == {Outcome.DONE: 1}
    assert "b.csv" not in moved


@pytest.mark.parametrize("lock", ["b.csv.camelLock", "b.csv.lock", "b.csv.PROCESSING", ".lock", "lock.json"])
@pytest.mark.parametrize("remote", [False, True])
def test_a_lock_that_was_made_after_the_listing_is_respected(folder, monkeypatch, lock, remote):
    if remote:
        monkeypatch.setattr(lookout, "is_remote", lambda _: True)
        monkeypatch.setattr(lookout, "_THRIFT", 0)
    folder.publish("a.csv")
    folder.publish("b.csv")
    assert folder.drain(lambda job: folder.put(f"incoming/{lock}", b"")) == ["a.csv"]
    (folder / f"incoming/{lock}").unlink()
    assert folder.drain() == ["b.csv"]


def test_a_lock_on_incoming_covers_its_senders_folders(folder):
    folder.put("handoff.toml", "[folders]\nper_sender = true")
    folder.bundle("incoming/acme/a.csv")
    folder.put("incoming/.lock", b"")
    assert folder.drain() == []


def test_a_marker_beside_a_folder_leaves_its_manifest_in_force(folder, tmp_path):
    def send(content):
        folder.put("../scans/a.csv")
        publish(folder, tmp_path / "scans", key="k")
        folder.put("incoming/scans/a.csv", content)
        folder.put("incoming/scans.done", b"")
        return work(folder.site(), print, drain=True)

    assert send(BODY[:5]) == {Outcome.FAILED: 1}
    assert send(BODY) == {Outcome.DONE: 1}
    assert send(BODY) == {Outcome.DUPLICATE: 1}


@pytest.mark.parametrize(("inner", "runs"), [(b"[1, 2]", True), (b'{"files": [{"fileN', False)])
def test_beside_a_marker_a_foreign_manifest_is_payload_and_a_cut_one_is_a_fault(folder, inner, runs):
    folder.put("incoming/app/manifest.json", inner)
    folder.put("incoming/app.done", b"")
    assert folder.drain() == ["app"] * runs


@pytest.mark.parametrize(
    ("member", "listed", "ready"),
    [("b.csv.part", [], False), ("x/b.tmp", [], False), ("b.tmp", ["b.tmp"], True), (".a.csv.crc", [], True)],
)
def test_a_folder_waits_while_it_holds_an_unlisted_temp_file(folder, member, listed, ready):
    folder.put(f"incoming/scans/{member}")
    folder.put("incoming/scans/manifest.json", json.dumps({"files": listed}))
    assert folder.codes() == (set() if ready else {"abandoned-temp"})
    assert folder.drain() == ["scans"] * ready


def test_a_folder_that_was_written_after_its_marker_waits(folder):
    folder.put("incoming/out/_SUCCESS", b"", age=HOUR)
    folder.put("incoming/out/part-1.csv")
    assert (folder.drain(), folder.codes()) == ([], {"early-marker"})


def test_a_bundle_that_a_listing_missed_still_runs_before_a_later_one(folder, monkeypatch):
    folder.publish("first.csv")
    folder.publish("second.csv")
    missed, whole = [1], lookout.list_ready
    monkeypatch.setattr(lookout, "list_ready", lambda site: whole(site)[missed.pop() if missed else 0 :])
    assert folder.drain() == ["first.csv", "second.csv"]


@pytest.mark.parametrize("marker", [b"ok", {"idempotencyKey": "k"}, {"recordCount": 2}])
def test_a_fresh_marker_with_no_hash_waits_for_a_sender_that_has_paused(folder, during_the_wait, marker):
    folder.put("incoming/a.csv", BODY[:-2], age=0.2)
    folder.put("incoming/a.csv.done", marker)
    during_the_wait([lambda: folder.put("incoming/a.csv")])
    assert [body for body, _ in seen_by_a_worker(folder)] == [BODY]


def test_a_leftover_count_does_not_vouch_for_a_last_record_that_is_still_being_written(folder, during_the_wait):
    folder.put("incoming/a.csv.done", {"recordCount": 2}, age=HOUR)
    folder.put("incoming/a.csv", BODY[:-2])
    during_the_wait([lambda: folder.put("incoming/a.csv")])
    assert seen_by_a_worker(folder) == [(BODY, None)]


def test_a_folder_that_is_copied_with_its_dates_waits_until_the_copy_has_ended(folder, during_the_wait):
    folder.put("incoming/d.done", b"", age=HOUR)
    folder.put("incoming/d/1.csv", age=2 * HOUR)
    during_the_wait([lambda: folder.put("incoming/d/2.csv", age=2 * HOUR)])
    seen = []
    work(folder.site(grace=None), lambda job: seen.extend(os.listdir(job.path)), drain=True)
    assert sorted(seen) == ["1.csv", "2.csv"]


def test_an_early_marker_with_a_wrong_hash_is_named_by_a_plain_status(folder):
    folder.put("incoming/a.csv.done", {"hash": "0" * 64}, age=HOUR)
    folder.put("incoming/a.csv")
    assert [problem.code for problem in folder.status(verify=False).problems] == ["early-marker"]
