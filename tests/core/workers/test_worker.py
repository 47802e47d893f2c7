import json
import threading

import pytest

from handoff_gui.core import HandlerFailed, LeaseLost, Outcome, Worker, publish, work
from handoff_gui.monitor.actions import Choice
from tests.sites import BODY


def test_a_bundle_runs_once_and_ends_in_the_archive_with_its_key_done(folder):
    folder.publish("a.csv", key="night-1")
    seen = []
    outcomes = work(folder, lambda job: seen.append((job.path.read_bytes(), job.key, job.attempt)), drain=True)
    assert seen == [(BODY, "night-1", 1)]
    assert outcomes == {Outcome.DONE: 1}
    assert folder.names("archive") == ["a.csv"]
    assert (folder / "ledger/night-1.processed").exists()
    assert list((folder / "processing").iterdir()) == []


def test_bundles_run_oldest_first(folder):
    for name, age in (("b.csv", 30), ("c.csv", 20), ("a.csv", 10)):
        folder.publish(name)
        folder.age(f"incoming/{name}.done", age)
    assert folder.drain() == ["b.csv", "c.csv", "a.csv"]


@pytest.mark.parametrize("marker", [b"", {"fileName": "orders.csv"}])
def test_one_name_with_no_key_runs_every_time_and_every_copy_is_kept(folder, marker):
    nights = [b"monday", b"tuesday", b"tuesday"]

    def deliver():
        folder.put("incoming/orders.csv", nights.pop(0), age=9)
        folder.put("incoming/orders.csv.done", marker, age=9)

    deliver()
    assert len(folder.drain(lambda job: nights and deliver())) == 3
    kept = sorted(path.read_bytes() for path in (folder / "archive").rglob("orders.csv"))
    assert kept == [b"monday", b"tuesday", b"tuesday"]
    assert list((folder / "processing").iterdir()) == []


def test_the_same_key_and_content_again_is_archived_without_running(folder):
    folder.publish("a.csv", key="k")
    folder.publish("b.csv", key="k")
    assert len(folder.drain(jobs=2)) == 1
    assert folder.names("archive") == ["a.csv", "b.csv"]


def test_the_same_key_with_other_content_is_an_error_for_a_person(folder):
    folder.publish("a.csv", key="k")
    folder.drain()
    folder.publish("a.csv", b"corrected", key="k")
    assert folder.drain() == []
    assert folder.codes() == {"failed", "key-conflict"}


def test_a_key_that_another_program_finished_is_skipped(folder):
    folder.put("ledger/night-1.processed", b"")
    folder.publish("a.csv", key="night-1")
    assert folder.drain() == []
    assert folder.names("archive") == ["a.csv"]


def test_keys_that_look_alike_are_never_confused(folder):
    keys = ["x/1", "x_1", "A", "a", "nul", "../up", "k" * 900, "注文"]
    for number, key in enumerate(keys):
        folder.publish(f"{number}.csv", key=key)
    assert len(folder.drain()) == len(keys)
    for number, key in enumerate(keys):
        folder.publish(f"{number}.csv", key=key)
    assert folder.drain() == []
    assert [path.name for path in folder.root.parent.iterdir()] == ["site"]


def test_a_failure_carries_its_cause_output_and_attempts(folder):
    def handler(job):
        raise HandlerFailed("database is locked", "line 1\nline 2")

    folder.publish("a.csv", key="k")
    folder.drain(handler)
    folder.act("retry", "error")
    folder.drain(handler)
    note = json.loads((folder / folder.find("error", "*.handoff-error.json")).read_bytes())
    assert (note["cause"], note["output"], note["attempts"]) == ("database is locked", "line 1\nline 2", 2)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"size": 5}, "size-mismatch"),
        ({"hash": "0" * 64}, "hash-mismatch"),
        ({"recordCount": 7}, "count-mismatch"),
        ({"fileName": "other.csv"}, "bad-manifest"),
    ],
)
def test_a_bundle_that_fails_verification_never_runs(folder, changes, code):
    folder.bundle("incoming/a.csv", **changes)
    assert folder.drain() == []
    assert folder.codes() == {"failed", code}


def test_what_is_not_ready_is_left_alone(folder):
    folder.put("incoming/no-marker.csv")
    folder.put("incoming/a.csv.filepart")
    folder.put("incoming/folder/half.csv")
    folder.put("incoming/alone.csv.done", b"")
    folder.bundle("incoming/locked.csv")
    folder.put("incoming/locked.csv.camelLock", b"")
    before = folder.picture()
    assert folder.drain() == []
    assert folder.picture() == before


def test_a_folder_bundle_moves_as_one(folder, tmp_path):
    (tmp_path / "batch").mkdir()
    (tmp_path / "batch/a.csv").write_bytes(BODY)
    publish(folder, tmp_path / "batch")
    assert folder.drain(lambda job: (job.path / "a.csv").read_bytes()) == ["batch"]
    assert folder.status().counts["archive"] == 1


def test_a_handler_may_move_the_payload_away(folder, tmp_path):
    folder.publish("a.csv")
    folder.drain(lambda job: job.path.rename(tmp_path / "kept.csv"))
    assert (tmp_path / "kept.csv").read_bytes() == BODY
    assert folder.codes() == set()
    assert folder.files("processing") == []


def test_racing_workers_run_each_bundle_once(folder):
    names = [f"{number:03}.csv" for number in range(60)]
    for name in names:
        folder.publish(name)
    seen = []

    def run():
        work(folder, lambda job: seen.append(job.name), drain=True, jobs=2)

    workers = [threading.Thread(target=run) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert sorted(seen) == folder.names("archive") == names


def test_a_dead_peers_unstarted_bundles_are_taken_over_and_its_started_one_is_not(folder):
    folder.publish("started.csv")
    folder.publish("unstarted.csv")
    folder.dead_worker(started=["started.csv"])
    assert folder.drain() == ["unstarted.csv"]
    assert folder.codes() == {"stale-lease", "abandoned-claim", "in-doubt"}


def test_another_programs_dead_worker_is_never_taken_over(folder):
    folder.bundle("processing/w1/a.csv")
    folder.lease("processing/w1/lock.json", age=3600)
    assert folder.drain() == []
    assert folder.names("processing") == ["a.csv"]


def test_a_bundle_waits_while_its_key_is_in_doubt(folder):
    folder.publish("first.csv", key="k")
    folder.dead_worker(started=["first.csv"])
    folder.publish("second.csv", key="k")
    assert folder.drain() == []
    assert folder.names("incoming") == ["second.csv"]


def test_a_handler_that_is_safe_to_repeat_leaves_nothing_in_doubt(folder):
    def interrupted(job):
        raise KeyboardInterrupt

    folder.publish("a.csv")
    with pytest.raises(KeyboardInterrupt):
        folder.drain(interrupted, safe_to_repeat=True)
    assert folder.drain() == ["a.csv"]
    assert folder.codes() == set()


def test_a_worker_that_was_reclaimed_archives_nothing_and_says_so(folder):
    def reclaimed_meanwhile(job):
        assert not folder.act("reclaim", "processing", force=True, reason="hung", in_doubt=Choice.RERUN).refused

    folder.publish("a.csv")
    with pytest.raises(LeaseLost, match="lost its lease"):
        folder.drain(reclaimed_meanwhile)
    assert folder.names("incoming") == ["a.csv"]
    assert list((folder / "processing").iterdir()) == []


def test_stop_finishes_the_bundle_in_hand_and_claims_no_more(folder):
    folder.publish("a.csv")
    folder.publish("b.csv")
    worker = Worker(folder, lambda job: worker.stop())
    assert worker.run() == {Outcome.DONE: 1}
    assert len(folder.names("incoming")) == 1


def test_a_record_of_ours_that_was_cut_off_does_not_answer_for_a_key_in_another_case(folder):
    folder.publish("a.csv", key="tonight")
    folder.drain()
    for spelling in ("tonight", "TONIGHT"):  # as a share that ignores case shows the one file
        folder.put(f"ledger/{spelling}.processed", b"")
    folder.publish("b.csv", key="TONIGHT")
    folder.publish("c.csv", key="tonight")
    assert folder.drain() == ["b.csv"]
