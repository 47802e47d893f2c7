"""Handlers that leave files beside their payload, or move, edit or delete it."""

import errno
import shutil
import threading
from contextlib import suppress

import pytest

from handoff_gui.core import HandlerFailed, publish, work
from handoff_gui.core.errors import HandlerStopped, TryLater
from handoff_gui.monitor.actions import Choice
from tests.faults.taps import Tap
from tests.sites import BODY, HOUR


def unpack(job):
    (scans := job.path.with_name("scans")).mkdir()
    for path in (scans / "manifest.json", job.path.with_name("b.csv"), job.path.with_name("b.csv.done")):
        if not path.exists():
            path.write_text("{}")


def remove(job):
    shutil.rmtree(job.path) if job.path.is_dir() else job.path.unlink()


def remove_with_marker(job):
    remove(job)
    for path in job.path.parent.glob(job.name + "*"):
        path.unlink()


def edit(job):
    (job.path / "part.csv" if job.path.is_dir() else job.path).write_bytes(b"edited")


def then(first, error):
    def handler(job):
        first(job)
        raise error

    return handler


@pytest.fixture(params=["keyed", "keyless", "folder", "unmarked"])
def sent(request, folder):
    """One bundle named a.csv waits."""
    if request.param == "keyed":
        folder.publish("a.csv", key="k")
    elif request.param == "folder":
        publish(folder, folder.put("../a.csv/part.csv").parent, key="k")
    else:
        folder.put("incoming/a.csv", age=HOUR)
        settings = ("handoff.toml", "[files]\ncomplete_when = 'renamed'")
        folder.put(*(("incoming/a.csv.done", b"", HOUR) if request.param == "keyless" else settings))
    return folder


def die_after(folder, first):
    with suppress(KeyboardInterrupt):
        folder.drain(then(first, KeyboardInterrupt))


def test_what_a_handler_unpacks_is_archived_with_its_bundle_and_never_runs(sent):
    assert sent.drain(unpack) + sent.drain() == ["a.csv"]
    assert sent.find("archive", "b.csv").endswith("/a.csv.handoff-output/b.csv")
    assert (sent.codes(), sent.status().counts["archive"], sent.files("processing")) == (set(), 1, [])
    assert [row.touched_by_handler for row in sent.status(archive_rows=True).archive.rows] == [False]


def test_a_side_file_stops_no_later_bundle_of_its_name(folder):
    folder.publish("a.csv")
    folder.publish("b.csv")
    bodies = []
    folder.drain(lambda job: (bodies.append(job.path.read_bytes()), unpack(job)))
    assert bodies == [BODY, BODY]
    assert folder.status().counts["archive"] == 2


def test_jobs_that_run_at_once_keep_their_outputs_apart(folder):
    together = threading.Barrier(2, timeout=20)
    folder.publish("1.csv")
    folder.publish("2.csv")
    folder.drain(lambda job: (job.path.with_name("log").write_text(job.name), together.wait()), jobs=2)
    logs = {path.parent.name: path.read_text() for path in (folder / "archive").rglob("log")}
    assert logs == {"1.csv.handoff-output": "1.csv", "2.csv.handoff-output": "2.csv"}


def test_outputs_fail_with_their_bundle_and_do_not_go_back_with_it(sent):
    sent.drain(then(unpack, HandlerFailed("no database")))
    assert (sent.codes(), sent.status().counts["error"]) == ({"failed"}, 1)
    assert not sent.act("retry", "error").refused
    assert (sent.drain(), sent.files("error")) == (["a.csv"], [])
    assert sent.find(".handoff/retired", "b.csv")


@pytest.mark.parametrize("choice", list(Choice))
def test_the_outputs_of_a_handler_that_died_are_no_bundles(sent, choice):
    die_after(sent, unpack)
    assert (sent.drain(), sent.status().counts["processing"]) == ([], 1)
    assert not sent.act("reclaim", "processing", in_doubt=choice).refused
    assert sent.drain() == ["a.csv"] * (choice is Choice.RERUN)
    assert (sent.codes(), sent.files("processing"), sent.status().counts["archive"]) == (set(), [], 1)


def test_a_peer_takes_over_only_the_bundle_of_a_handler_that_is_safe_to_repeat(sent):
    with suppress(KeyboardInterrupt):
        sent.drain(then(unpack, KeyboardInterrupt), safe_to_repeat=True)
    assert (sent.drain(), sent.codes()) == (["a.csv"], set())


@pytest.mark.parametrize("handler", [edit, remove, remove_with_marker])
def test_a_payload_that_changed_or_went_is_archived_with_a_note(sent, handler):
    sent.drain(handler)
    status = sent.status(archive_rows=True)
    assert [(row.name, row.touched_by_handler) for row in status.archive.rows] == [("a.csv", True)]
    assert (status.problems, sent.files("processing")) == ([], [])


@pytest.mark.parametrize("handler", [edit, remove, remove_with_marker])
def test_the_cause_of_a_failure_is_shown_whatever_became_of_the_payload(sent, handler):
    sent.drain(then(handler, HandlerFailed("no database")))
    (problem,) = sent.status().problems
    assert (problem.code, "no database" in problem.message) == ("failed", True)
    assert not sent.act(problem.action, *problem.paths).refused
    sent.drain()
    assert sent.codes() == set()


@pytest.mark.parametrize("handler", [remove, remove_with_marker])
@pytest.mark.parametrize(("choice", "left"), [(Choice.DONE, set()), (Choice.RERUN, {"failed"})])
def test_a_handler_that_removed_its_payload_and_died_is_in_doubt(sent, handler, choice, left):
    die_after(sent, handler)
    assert sent.drain() == []
    assert sent.codes() == {"stale-lease", "abandoned-claim", "in-doubt"}
    assert not sent.act("reclaim", "processing", in_doubt=choice).refused
    assert (sent.codes(), sent.files("processing")) == (left, [])


def test_marking_it_done_settles_the_key_that_its_handler_took_away(folder):
    folder.publish("a.csv", key="k")
    die_after(folder, remove_with_marker)
    folder.act("reclaim", "processing", in_doubt=Choice.DONE)
    folder.publish("a.csv", key="k")
    assert (folder.drain(), folder.codes()) == ([], set())


def test_the_marker_of_a_removed_payload_does_not_join_the_next_upload(folder):
    folder.put("incoming/a.csv")
    folder.put("incoming/a.csv.done", b"")
    folder.drain(then(remove, HandlerFailed("no database")))
    folder.put("incoming/a.csv", b"half")
    assert folder.codes() == {"failed", "missing-marker"}


def test_a_finished_bundle_reaches_the_archive_while_its_folders_are_moved_away(folder, tmp_path):
    site, moves = folder.site(), iter(range(7))
    native = site.disk.native

    class Tidying:
        def __getattr__(self, name):
            return getattr(native, name)

        def move(self, source, target):
            if "archive" in target.removeprefix(str(tmp_path)) and (number := next(moves, None)) is not None:
                with suppress(FileNotFoundError):
                    (folder / "archive").rename(tmp_path / f"old-{number}")
            native.move(source, target)

    site.disk.native = Tidying()
    folder.put("incoming/a.csv")
    folder.put("incoming/a.csv.done", b"")
    runs = []
    work(site, runs.append, drain=True)
    assert (len(runs), folder.names("archive"), folder.files("incoming")) == (1, ["a.csv"], [])


@pytest.mark.parametrize("action", ["retry", "quarantine"])
def test_a_failed_bundle_with_a_note_leaves_its_neighbours_in_error(folder, action):
    for name in ("a.csv", "b.csv"):
        folder.put(f"incoming/{name}")
        folder.put(f"incoming/{name}.done", b"")
    folder.drain(then(edit, HandlerFailed("no database")))
    assert folder.act(action, folder.find("error", "a.csv")).done
    assert [path.rpartition("/")[2] for path in folder.status().problems[0].paths] == ["b.csv"]


@pytest.mark.parametrize("ending", [HandlerStopped("time limit"), TryLater("no database"), KeyboardInterrupt])
def test_a_payload_that_its_handler_left_half_rewritten_is_never_repeated_unasked(sent, ending):
    with suppress(KeyboardInterrupt):
        sent.drain(then(edit, ending), safe_to_repeat=True)
    assert (sent.drain(), sent.codes()) == ([], {"failed"})


def test_an_output_that_cannot_leave_its_folder_stops_nothing_and_never_runs(folder):
    def refuse(name, *paths):
        if name == "move" and paths[1].endswith("scans"):
            raise PermissionError(errno.EACCES, "Permission denied")

    site = folder.site()
    site.disk.native = Tap(refuse)
    folder.publish("1.csv")
    folder.publish("2.csv")
    assert work(site, unpack, drain=True).total() == 2
    assert (folder.drain(), folder.codes()) == ([], set())
