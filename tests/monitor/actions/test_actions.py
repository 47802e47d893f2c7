import json
import threading

import pytest

from handoff_gui.core.errors import BadInput, Changed, ReadOnly
from handoff_gui.monitor.actions import Answers, Choice, apply, plan
from tests.sites import BODY, HOUR, manifest


def refusals(result):
    return " | ".join(str(outcome.error) for outcome in result.refused)


def test_reclaim_returns_unstarted_bundles_oldest_first_and_removes_the_workers_folder(folder):
    for name, age in (("b.csv", 20), ("a.csv", 10)):
        folder.publish(name)
        folder.age(f"incoming/{name}.done", age)
    run = folder.dead_worker()
    result = folder.act("reclaim", run.folder)
    assert [outcome.target for outcome in result.done] == ["incoming/b.csv", "incoming/a.csv", ""]
    assert list((folder / "processing").iterdir()) == []
    assert folder.drain() == ["b.csv", "a.csv"]


@pytest.mark.parametrize("marker", [manifest("a.csv"), b""])
@pytest.mark.parametrize(("choice", "runs"), [(Choice.RERUN, ["a.csv"]), (Choice.DONE, [])])
def test_a_bundle_in_doubt_is_refused_until_a_person_chooses(folder, marker, choice, runs):
    folder.put("incoming/a.csv")
    folder.put("incoming/a.csv.done", marker)
    folder.dead_worker(started=["a.csv"])
    before = folder.picture()
    assert "in doubt" in refusals(folder.act("reclaim", "processing"))
    assert folder.picture() == before
    assert not folder.act("reclaim", "processing", in_doubt=choice).refused
    assert folder.drain() == runs
    assert folder.names("archive") == ["a.csv"]
    assert folder.codes() == set()


def test_another_programs_claims_need_the_choice_unless_their_key_is_done(folder):
    folder.bundle("processing/w1/open.csv")
    folder.bundle("processing/w1/finished.csv", idempotencyKey="k")
    folder.put("ledger/k.processed", b"")
    folder.lease("processing/w1/lock.json", age=HOUR)
    assert "in doubt" in refusals(folder.act("reclaim", "processing/w1"))
    assert (folder.names("archive"), folder.names("processing")) == (["finished.csv"], ["open.csv"])
    assert not folder.act("reclaim", "processing/w1/lock.json", in_doubt=Choice.RERUN).refused
    assert folder.files("processing") == []
    assert (folder / "processing/w1").is_dir()


def test_a_live_lease_is_refused_unless_forced_with_a_reason(folder):
    folder.bundle("processing/w1/a.csv")
    folder.lease("processing/w1/lock.json")
    assert "is live" in refusals(folder.act("reclaim", "processing", in_doubt=Choice.RERUN, force=True))
    assert "is live" in refusals(folder.act("release", "processing", reason="please"))
    assert "live lease" in refusals(folder.act("quarantine", "processing", reason="please"))
    assert not folder.act("reclaim", "processing", in_doubt=Choice.RERUN, force=True, reason="hung").refused
    assert folder.names("incoming") == ["a.csv"]


def test_with_no_expired_lease_the_operator_must_give_a_reason(folder):
    folder.bundle("processing/a.csv")
    folder.put("incoming/b.csv.camelLock", b"")
    assert "reason" in refusals(folder.act("reclaim", "processing", in_doubt=Choice.RERUN))
    assert "reason" in refusals(folder.act("release", "incoming"))
    assert folder.act("reclaim", "processing", in_doubt=Choice.RERUN, reason="rebooted").exit_code == 0
    assert folder.act("release", "incoming", reason="rebooted").exit_code == 0
    assert folder.files("incoming") == ["a.csv", "a.csv.done"]


def test_a_lease_renewed_between_the_scan_and_the_click_is_not_broken(folder):
    folder.bundle("processing/w1/a.csv")
    folder.lease("processing/w1/lock.json", age=HOUR)
    planned = folder.plan("reclaim", "processing")
    folder.lease("processing/w1/lock.json", "successor")
    result = apply(planned, Answers(in_doubt=Choice.RERUN))
    assert not result.done
    assert "successor" in refusals(result)
    assert folder.files("processing") == ["w1/a.csv", "w1/a.csv.done", "w1/lock.json"]


@pytest.mark.parametrize("arrives", ["before the plan", "after the plan"])
def test_a_name_that_incoming_holds_keeps_the_bundle_where_it_is(folder, arrives):
    folder.fail("a.csv")
    planned = folder.plan("retry", "error")
    folder.publish("a.csv", b"tonight")
    result = apply(planned if arrives == "after the plan" else folder.plan("retry", "error"))
    assert "already" in refusals(result)
    assert (folder / "incoming/a.csv").read_bytes() == b"tonight"
    assert (folder / folder.find("error", "a.csv")).read_bytes() == BODY
    assert folder.files("incoming") == ["a.csv", "a.csv.done"]


def test_split_halves_are_rejoined(folder):
    folder.publish("a.csv")
    run = folder.dead_worker()
    (folder / run.folder / "a.csv.done").rename(folder / "incoming/a.csv.done")
    assert folder.codes() == {"stale-lease", "split-bundle"}
    assert not folder.act("reclaim", "incoming/a.csv.done").refused
    assert folder.drain() == ["a.csv"]


def test_halves_with_different_content_are_not_joined(folder):
    folder.put("processing/w1/a.csv", BODY.upper())
    folder.put("incoming/a.csv.done", manifest("a.csv"))
    assert "do not belong" in refusals(folder.act("reclaim", "processing", in_doubt=Choice.RERUN, reason="dead"))


def test_retry_warns_and_returns_a_failed_bundle(folder):
    folder.fail("a.csv")
    planned = folder.plan("retry", "error")
    assert list(planned.warnings) == ["Part of a failed bundle may already have been applied."]
    assert apply(planned).exit_code == 0
    assert list((folder / "error").iterdir()) == []
    assert folder.drain() == ["a.csv"]


def test_retry_refuses_what_would_only_fail_verification_again(folder):
    folder.bundle("error/a.csv", hash="0" * 64)
    assert "fail verification" in refusals(folder.act("retry", "error/a.csv"))


def test_a_plan_applied_twice_acts_once(folder):
    folder.bundle("error/a.csv")
    planned = folder.plan("retry", "error")
    apply(planned)
    for name in ("a.csv", "a.csv.done"):
        (folder / "incoming" / name).rename(folder / "error" / name)
    with pytest.raises(Changed, match="already been applied"):
        apply(planned)
    assert folder.files("incoming") == []


def test_an_item_that_changed_since_the_plan_is_left_and_the_change_is_named(folder):
    folder.put("incoming/a.csv.part", b"12")
    planned = folder.plan("quarantine", "incoming/a.csv.part")
    folder.put("incoming/a.csv.part", b"1234")
    assert "had 2 bytes and now has 4" in refusals(apply(planned))
    assert folder.files("quarantine") == []


def test_a_colleague_who_got_there_first_is_named(folder):
    folder.fail("a.csv")
    planned = folder.plan("retry", "error")
    folder.act("quarantine", "error")
    said = refusals(apply(planned))
    assert f"{folder.site().identity} got there first, with quarantine" in said
    assert "It is now at quarantine/" in said


@pytest.mark.parametrize(
    "files",
    [
        ["incoming/a.csv.filepart"],
        ["incoming/a.csv"],
        ["incoming/a.csv.done"],
        ["incoming/a.csv.done.tmp"],
        ["incoming/batch/a.csv"],
        ["incoming/batch.tmp/a.csv"],
        ["incoming/a.csv", "incoming/a.done", "incoming/a.csv.md5"],
        ["error/a.csv", "error/a.csv.done", "error/a.err"],
        ["processing/w1/a.csv", "processing/w1/a.csv.done"],
    ],
)
def test_whatever_is_quarantined_is_counted_and_is_restored_as_it_was(folder, files):
    for path in files:
        folder.put(path, b"")
    stage = files[0].partition("/")[0]
    before = folder.files(stage)
    assert folder.act("quarantine", stage, reason="asked the sender").exit_code == 0
    assert folder.files(stage) == []
    (item,) = folder.status().snapshot.items["quarantine"]
    assert (item.set_aside.reason, item.set_aside.who) == ("asked the sender", str(folder.site().identity))
    assert folder.act("restore", item.path).exit_code == 0
    assert folder.files(stage) == before
    assert list((folder / "quarantine").iterdir()) == []


def test_a_restored_claim_is_still_in_doubt(folder):
    folder.put("incoming/a.csv")
    folder.put("incoming/a.csv.done", b"")
    run = folder.dead_worker(started=["a.csv"])
    folder.act("quarantine", f"{run.folder}/a.csv")
    folder.act("release", run.folder)
    folder.act("restore", "quarantine")
    assert not (folder / run.folder).exists()
    assert folder.drain() == []
    assert "in doubt" in refusals(folder.act("reclaim", "processing"))


def test_a_dead_senders_temp_is_set_aside_with_its_reservation(folder):
    folder.put("incoming/A.csv.0123456789ab.tmp", age=9)
    folder.put("incoming/a.csv.done.tmp", manifest("A.csv"))
    result = folder.act("quarantine", "incoming/a.csv.done.tmp")
    assert [outcome.step.item.name for outcome in result.done] == ["A.csv.0123456789ab.tmp", "a.csv.done.tmp"]
    folder.publish("A.csv")


def test_each_action_is_one_journal_file_with_its_intent_and_result(folder):
    folder.fail("a.csv", "b.csv")
    folder.act("retry", folder.find("error", "a.csv"), reason="database is back")
    folder.act("quarantine", "error")
    entries = [[*map(json.loads, path.read_text().splitlines())] for path in (folder / ".handoff/journal").iterdir()]
    intent, ending = next(entry for entry in entries if entry[0]["action"] == "retry")
    assert len(entries) == 2
    assert intent["reason"] == "database is back"
    assert [(step["target"], step["done"]) for step in ending["steps"]] == [("incoming/a.csv", True)]


def test_cancel_stops_between_bundles(folder):
    folder.fail("a.csv", "b.csv", "c.csv")
    cancel = threading.Event()
    cancel.set()
    result = apply(folder.plan("retry", "error"), cancel=cancel)
    assert (len(result.done), len(result.refused)) == (0, 3)
    assert folder.codes() == {"failed"}


@pytest.mark.parametrize("path", ["../other/a.csv", "incoming/../../a", "/etc/hostname", ""])
def test_a_path_outside_the_site_is_refused(folder, path):
    with pytest.raises(BadInput):
        folder.plan("quarantine", path)


@pytest.mark.parametrize(
    "typed", ['"error/a.csv"', "ERROR\\A.CSV", "./error/", "error/a.csv.done", "{root}/error/a.csv"]
)
def test_paths_work_as_people_type_and_paste_them(folder, typed):
    folder.bundle("error/a.csv")
    assert folder.act("retry", typed.format(root=folder)).exit_code == 0
    assert folder.names("incoming") == ["a.csv"]


def test_read_only_settings_refuse_every_action(folder):
    folder.bundle("error/a.csv")
    folder.put("handoff.toml", "read_only = true")
    with pytest.raises(ReadOnly, match="read-only"):
        folder.act("retry", "error")
    assert folder.names("error") == ["a.csv"]


def test_plan_takes_one_path_as_text_and_names_the_actions_if_given_another(folder):
    folder.fail("a.csv")
    assert [step.what for step in plan(folder, "retry", "error").steps] == ["return to incoming/a.csv"]
    with pytest.raises(BadInput, match="There are: reclaim"):
        plan(folder, "undo", "error")


@pytest.mark.parametrize("action", ["release", "reclaim"])
def test_a_lock_file_that_a_program_holds_stays(folder, action):
    with open(folder.put("import.lock", b"", age=3600), "ab"):
        assert not folder.act(action, "import.lock", reason="looks old").done
    assert folder.act(action, "import.lock", reason="looks old").done
