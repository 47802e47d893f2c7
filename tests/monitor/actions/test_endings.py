import json

import pytest

from handoff_gui.core import publish
from handoff_gui.monitor.actions import Answers, apply, plan
from handoff_gui.monitor.actions.whereabouts import follow
from tests.sites import BODY, HOUR, iso, manifest


def test_replay_runs_an_archived_bundle_again_and_the_original_stays(folder):
    folder.publish("a.csv", key="k")
    folder.drain()
    original = folder.find("archive", "a.csv")
    assert folder.act("replay", original).exit_code == 1
    assert folder.act("replay", original, reason="database restored").exit_code == 0
    assert not (folder / "ledger/k.processed").exists()
    assert folder.drain() == ["a.csv"]
    assert (folder / original).read_bytes() == BODY
    assert folder.names("archive") == ["a.csv", "a.csv"]
    assert (folder / "ledger/k.processed").exists()


def test_replay_reopens_another_programs_key_and_keeps_its_marker_style(folder, tmp_path):
    folder.put("archive/a.csv")
    folder.put("archive/a.ok", b"")
    folder.bundle("archive/2026/b.csv", idempotencyKey="k")
    folder.put("ledger/k.processed", b"")
    assert folder.act("replay", "archive", reason="restored").exit_code == 0
    assert folder.files("incoming") == ["a.csv", "a.ok", "b.csv", "b.csv.done"]
    assert sorted(folder.drain()) == ["a.csv", "b.csv"]


def test_replay_of_a_bundle_and_its_duplicate_runs_the_key_once(folder, tmp_path):
    (tmp_path / "batch").mkdir()
    (tmp_path / "batch/a.csv").write_bytes(BODY)
    for name in ("one", "two"):
        publish(folder, tmp_path / "batch", name=name, key="k")
    folder.drain()
    result = folder.act("replay", "archive", reason="restored")
    assert (len(result.done), len(result.refused), len(folder.drain())) == (1, 1, 1)


def test_a_failure_handled_elsewhere_is_archived_and_a_resend_is_skipped(folder):
    folder.fail("a.csv")
    assert folder.act("handled", "error", reason="loaded by hand").exit_code == 0
    folder.publish("a.csv", key="key-a.csv")
    assert (folder.drain(), folder.codes(), folder.status().counts["archive"]) == ([], set(), 2)


@pytest.mark.parametrize("a_worker_has_seen_it", [False, True])
def test_a_correction_is_shown_beside_the_earlier_version_and_then_runs(folder, a_worker_has_seen_it):
    folder.publish("a.csv", key="k")
    folder.drain()
    folder.publish("a.csv", BODY.replace(b"75", b"99"), key="k")
    if a_worker_has_seen_it:
        folder.drain()
        assert folder.act("retry", "error").exit_code == 1
    (cause,) = folder.status().causes
    planned = folder.plan(cause.lead.action, *cause.paths)
    assert "-2,75\n+2,99" in planned.exhibit
    assert apply(planned, Answers("the sender confirmed it")).exit_code == 0
    assert (folder.drain(), folder.codes()) == (["a.csv"], set())


def test_accepting_one_of_two_waiting_versions_sets_the_other_aside(folder):
    folder.publish("old.csv", key="k")
    folder.publish("new.csv", b"corrected", key="k")
    assert folder.act("accept", "incoming/new.csv", reason="newer").exit_code == 0
    assert (folder.drain(), folder.names("quarantine")) == (["new.csv"], ["old.csv"])


def test_dismissing_ends_the_count_but_keeps_the_file_and_leaves_the_key_open(folder):
    folder.bundle("incoming/a.csv", size=1)
    folder.act("quarantine", "incoming")
    assert folder.act("dismiss", "quarantine", reason="resent").exit_code == 0
    assert folder.status().counts["quarantine"] == 0
    assert (folder / folder.find(".handoff", "a.csv")).read_bytes() == BODY
    folder.bundle("incoming/a.csv")
    assert folder.drain() == ["a.csv"]


def test_vouching_shows_the_last_lines_and_earlier_sizes_and_needs_a_reason(folder):
    folder.bundle("archive/stock-0101.csv", b"x" * 1234)
    folder.put("incoming/other.csv")
    folder.put("incoming/other.ok", b"")
    folder.put("incoming/stock-0102.csv")
    planned = folder.plan("vouch", "incoming/stock-0102.csv")
    assert "1,234 bytes  stock-0101.csv" in planned.exhibit
    assert planned.exhibit.endswith("1,120\n2,75")
    assert apply(planned).exit_code == 1
    assert apply(planned, Answers("the sender confirmed it")).exit_code == 0
    assert (folder / "incoming/stock-0102.ok").read_bytes() == b""


def test_vouching_refuses_a_file_that_is_still_being_written(folder):
    file = folder.put("incoming/a.csv")
    assert "still being written" in plan(folder.site(grace=60), "vouch", ["incoming"]).steps[0].refusal
    with file.open("ab"):
        assert "has it open" in folder.plan("vouch", "incoming").steps[0].refusal
    planned = folder.plan("vouch", "incoming")
    folder.put("incoming/a.csv", BODY * 2)
    assert apply(planned, Answers("sure")).exit_code == 1
    assert folder.files("incoming") == ["a.csv"]


def test_vouching_keeps_the_manifest_of_a_sender_that_died_between_its_renames(folder):
    folder.put("incoming/a.csv")
    folder.put("incoming/a.csv.done.tmp", manifest("a.csv"))
    assert folder.act("vouch", "incoming/a.csv", reason="the hash matches").exit_code == 0
    assert json.loads((folder / "incoming/a.csv.done").read_bytes()) == manifest("a.csv")
    assert folder.codes() == set()


def test_an_earlier_nights_failure_starts_unticked_and_a_newer_finished_file_is_warned_of(folder):
    folder.bundle("error/orders-0101.csv")
    folder.age("error/orders-0101.csv.done", 25 * HOUR)
    folder.put("error/orders-0101.csv.handoff-error.json", {"cause": "locked", "failedAt": iso(-24 * HOUR)})
    folder.bundle("error/stock-0102.csv")
    folder.bundle("archive/orders-0102.csv")
    old, new = folder.plan("retry", "error").steps
    assert (old.ticked, any("newer file" in warning for warning in old.warnings)) == (False, True)
    assert (new.ticked, any("newer file" in warning for warning in new.warnings)) == (True, False)


def test_requeued_bundles_are_followed_to_their_fates(folder):
    folder.fail("a.csv", "b.csv", "c.csv")
    since = folder.site().clock.now()
    items = [outcome.step.item for outcome in folder.act("retry", "error").done]
    folder.put("incoming/c.csv.camelLock", b"")
    folder.drain(lambda job: 1 / (job.name == "a.csv"))
    found = folder.status(archive_rows=True, later=120)
    assert follow(items, since, found.snapshot, found.archive) == {"archived": 1, "failed again": 1, "not picked up": 1}


def test_replay_runs_the_accepted_correction_and_never_the_version_that_it_replaced(folder):
    for body in (b"wrong", b"right"):
        folder.publish("a.csv", body, key="k")
        folder.act("accept", "incoming", reason="corrected")
        folder.drain()
    result, replayed = folder.act("replay", "archive", reason="restored"), []
    folder.drain(lambda job: replayed.append(job.path.read_bytes()))
    assert (replayed, "a correction" in str(result.refused[0].error)) == ([b"right"], True)


def test_dismissing_a_bundle_in_doubt_warns_that_a_resend_will_wait(folder):
    folder.publish("a.csv", key="k")
    folder.dead_worker(started=["a.csv"])
    folder.act("quarantine", "processing", reason="unsure")
    assert any("a resend will wait" in warning for warning in folder.plan("dismiss", "quarantine").warnings)


@pytest.mark.parametrize("older", ["a.csv", "z.csv"])
def test_of_several_versions_the_newest_is_the_correction(folder, older):
    folder.publish(older, key="k")
    folder.publish("m.csv", b"corrected", key="k")
    for part in (older, f"{older}.done"):
        folder.age(f"incoming/{part}", 60)
    assert "arrived later" in "".join(folder.plan("accept", f"incoming/{older}").warnings)
    assert folder.act("accept", f"incoming/{older}", "incoming/m.csv", reason="newer").exit_code == 0
    assert (folder.drain(), folder.names("quarantine")) == (["m.csv"], [older])
