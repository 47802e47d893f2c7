import pytest

from handoff_gui.core.errors import NotASite, Unreachable
from handoff_gui.core.files.excerpts import signature
from handoff_gui.monitor.scan.acknowledgements import acknowledge
from handoff_gui.monitor.scan.scanner import Scanner
from handoff_gui.monitor.status import status
from tests.sites import BODY, HOUR, lease, manifest

INCIDENTS = {
    "stale-lease": {"nightly.lock.json": lease(age=HOUR)},
    "ownerless-lock": {"nightly.lock.json": {"ownerId": "job"}},
    "abandoned-claim": {"processing/a.csv": BODY, "processing/a.csv.done": b""},
    "abandoned-temp": {"incoming/a.csv.tmp": BODY},
    "missing-marker": {"incoming/a.csv": BODY},
    "missing-payload": {"incoming/a.csv.done": b""},
    "split-bundle": {"archive/a.csv": BODY, "processing/w1/a.csv.done": manifest("a.csv")},
    "bad-manifest": {"incoming/a.csv": BODY, "incoming/a.csv.done": b'{"size": '},
    "size-mismatch": {"incoming/a.csv": b"x", "incoming/a.csv.done": manifest("a.csv")},
    "hash-mismatch": {"incoming/a.csv": BODY.upper(), "incoming/a.csv.done": manifest("a.csv")},
    "count-mismatch": {"incoming/a.csv": BODY, "incoming/a.csv.done": {"recordCount": 9}},
    "duplicate": {"incoming/a.csv": BODY, "incoming/a.csv.done": manifest("a.csv"), "ledger/key-a.csv.processed": b""},
    "failed": {"error/a.csv": BODY},
}


@pytest.mark.parametrize("code", INCIDENTS)
def test_each_incident_gets_its_code_and_no_other_and_looking_changes_nothing(folder, code):
    for path, content in INCIDENTS[code].items():
        folder.put(path, content, age=HOUR)
    before = folder.picture()
    assert folder.codes() == {code}
    assert folder.picture() == before


@pytest.mark.parametrize(
    ("code", "grace"),
    [
        ("missing-marker", 60),
        ("missing-payload", 60),
        ("duplicate", 60),
        ("abandoned-temp", 1800),
        ("ownerless-lock", 1800),
        ("abandoned-claim", 1800),
    ],
)
def test_a_state_that_healthy_sites_pass_through_counts_from_when_it_was_entered(folder, code, grace):
    for path, content in INCIDENTS[code].items():
        folder.put(path, content, age=10 * HOUR)  # a move keeps the old modification time
    assert folder.codes(grace=None, later=grace - 10) == set()
    assert folder.codes(grace=None, later=grace + 10) == {code}


def test_a_lease_is_stale_by_its_files_time_and_never_before_its_term(folder):
    folder.lease("nightly.lock.json", age=290, term=300)
    assert folder.codes(grace=0) == set()
    assert folder.codes(grace=0, later=20) == {"stale-lease"}
    assert folder.codes(grace=None, later=20) == set()


def test_a_lease_that_looks_expired_but_is_being_written_has_a_live_owner(folder):
    folder.bundle("processing/w1/a.csv")
    folder.put("processing/w1/lock.json", lease(age=HOUR))
    (problem,) = folder.status(grace=None).problems
    assert (problem.code, problem.message) == (
        "clock-skew",
        "The clock of w1 on BATCH07 is an hour behind the file server's",
    )


def test_a_dead_worker_is_one_cause_whatever_it_holds(folder):
    for number in range(37):
        folder.publish(f"{number}.csv")
    folder.dead_worker(started=["3.csv"])
    (cause,) = folder.status().causes
    assert cause.lead.message.endswith("stopped an hour ago, holding 37 bundles")
    assert [problem.code for problem in cause.problems] == ["stale-lease", "abandoned-claim", "in-doubt"]
    assert (cause.lead.action, len(cause.paths)) == ("reclaim", 38)


def test_failures_are_grouped_by_message_whatever_their_ids_and_numbers(folder):
    folder.fail("a-1.csv", "north.csv", "c-3.csv", cause="row 17 of {}: no customer C-1234")
    folder.fail("d.csv")
    causes = folder.status().causes
    assert [len(cause.paths) for cause in causes] == [3, 1]
    assert causes[0].lead.message.startswith("3 bundles failed: RuntimeError: row 17 of ")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("timeout after 30.2 s", "timeout after 5 s", True),
        ("2027-01-02 02:40:11,532 locked", "2027-01-03 03:01:00,001 locked", True),
        ("job 0e2f6f1c-aaaa-bbbb-cccc-abcdefabcdef died", "job deadbeef-1111-2222-3333-444444444444 died", True),
        (r"cannot open C:\in\x.csv", r"cannot open \\nas\b\y.csv", True),
        ("exit code 1", "exit code 2", False),
        ("disk full", "table locked", False),
    ],
)
def test_what_counts_as_one_error_message(one, other, same):
    assert (signature(one, "a.csv") == signature(other, "b.csv")) is same


def test_backlog_is_ready_work_that_nobody_takes(folder):
    folder.bundle("incoming/a.csv")
    assert folder.status(grace=None, later=1700).problems == []
    assert [problem.code for problem in folder.status(grace=None, later=1900).problems] == ["backlog"]


def test_yesterdays_archived_payload_is_not_the_other_half_of_tonights_marker(folder):
    folder.put("archive/a.csv")
    folder.put("incoming/a.csv.done", manifest("a.csv"))
    assert folder.codes() == {"missing-payload"}


def test_an_acknowledgement_is_seen_by_colleagues_until_it_ends(folder):
    folder.fail("a.csv")
    folder.put("incoming/b.csv")
    acknowledge(folder.site(), folder.status().causes[0].key, "DBA is on it", HOUR)
    assert [(cause.lead.code, bool(cause.acknowledgement)) for cause in folder.status().causes] == [
        ("missing-marker", False),
        ("failed", True),
    ]
    assert not any(cause.acknowledgement for cause in folder.status(later=HOUR + 5).causes)


def test_a_missing_site_and_a_folder_that_is_no_site_are_told_apart(tmp_path):
    with pytest.raises(Unreachable):
        status(tmp_path / "gone")
    with pytest.raises(NotASite, match="no folder that is named like a stage"):
        status(tmp_path)


def test_a_routine_rescan_opens_nothing_that_has_not_changed_and_sees_what_has(folder, monkeypatch):
    folder.bundle("incoming/a.csv")
    folder.lease("processing/w1/lock.json", age=5)
    scanner = Scanner(folder.site())
    scanner.scan()
    opened, real = [], scanner.site.disk.native.open_to_read
    monkeypatch.setattr(scanner.site.disk.native, "open_to_read", lambda path: opened.append(path) or real(path))
    scanner.scan(thorough=False)
    assert opened == []
    folder.lease("processing/w1/lock.json", "next")
    folder.bundle("incoming/b.csv")
    snapshot = scanner.scan(thorough=False)
    assert ([each.owner_id for each in snapshot.leases], snapshot.counts["incoming"]) == (["next"], 2)


def test_a_temp_file_among_failures_has_its_own_repair(folder):
    folder.bundle("error/a.csv")
    folder.put("error/b.part")
    repairs = {(problem.action, *problem.paths) for problem in folder.status().problems}
    assert repairs == {("retry", "error/a.csv"), ("quarantine", "error/b.part")}
