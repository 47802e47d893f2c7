"""A worker goes on through ordinary trouble, or says why it cannot."""

import errno
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from handoff_gui.core import HandlerFailed, Outcome, TryLater, Worker, work
from handoff_gui.core.errors import HandlerStopped
from handoff_gui.core.recovery.cut_offs import MOST_CUT_OFFS
from handoff_gui.core.workers import backoff
from handoff_gui.core.workers.backoff import Backoff
from handoff_gui.monitor.actions import Choice
from handoff_gui.monitor.diagnosis.catalogue import Severity
from tests.faults.taps import Tap
from tests.sites import HOUR

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


def raising(error, only=None):
    def handler(job):
        if only is None or job.name in only:
            raise error

    return handler


def send(folder, *names):
    for name in names:
        folder.publish(name, key=name)


@contextmanager
def running(site, handler, **options):
    worker = Worker(site, handler, **options)
    (thread := threading.Thread(target=worker.run)).start()
    try:
        yield worker
    finally:
        worker.stop()
        thread.join()


def until(condition):
    while not (found := condition()):  # the test's own timeout ends it
        time.sleep(0.02)
    return found


def problem(folder, code, **options):
    return next((each for each in folder.status(verify=False, **options).problems if each.code == code), None)


@pytest.mark.parametrize("key", ["k", None])
@pytest.mark.parametrize(("choice", "runs"), [(Choice.RERUN, ["a.csv"]), (Choice.DONE, [])])
def test_a_stopped_handler_is_in_doubt_and_is_settled_while_its_worker_goes_on(folder, key, choice, runs):
    def handler(job):
        if job.name == "a.csv":
            raise HandlerStopped("killed by signal 15")
        doubt = problem(folder, "in-doubt")
        assert "killed by signal 15" in doubt.message
        assert not folder.act("reclaim", *doubt.paths, in_doubt=choice).refused
        worker.stop()

    folder.bundle("incoming/a.csv", idempotencyKey=key)
    send(folder, "b.csv")
    worker = Worker(folder.site(), handler)
    assert worker.run() == {Outcome.IN_DOUBT: 1, Outcome.DONE: 1}
    assert (folder.drain(), folder.codes(), os.listdir(folder / "processing")) == (runs, set(), [])


def test_a_resend_of_a_stopped_handlers_key_waits(folder):
    send(folder, "a.csv")
    folder.drain(raising(HandlerStopped("time limit")))
    send(folder, "a.csv")
    assert (folder.drain(), folder.codes()) == ([], {"in-doubt"})


@pytest.mark.parametrize("key", ["k", None])
@pytest.mark.parametrize("ending", [HandlerStopped("time limit"), KeyboardInterrupt])
def test_a_bundle_that_is_cut_off_again_and_again_is_set_aside_and_retry_counts_anew(folder, key, ending):
    runs = []

    def handler(job):
        runs.append(job.name)
        raising(ending, ["poison"])(job)

    folder.bundle("incoming/poison", idempotencyKey=key)
    send(folder, "good")
    for night in (1, 2):
        for _ in range(MOST_CUT_OFFS + 2):
            with suppress(KeyboardInterrupt):
                work(folder.site(), handler, drain=True, safe_to_repeat=True)
        assert (runs.count("poison"), runs.count("good"), folder.codes()) == (night * MOST_CUT_OFFS, 1, {"failed"})
        folder.act("retry", "error")


@pytest.mark.parametrize("refusal", [TryLater("no database"), SystemExit(75)])
def test_after_try_later_the_same_bundle_runs_first_and_nothing_has_failed(folder, refusal):
    refusals = [refusal, refusal]
    send(folder, "a", "b")
    assert folder.drain(lambda job: refusals and raising(refusals.pop())(job)) == ["a", "a", "a", "b"]
    assert (folder.codes(), folder.names("archive"), folder.files(".handoff")) == (set(), ["a", "b"], [])


@pytest.mark.parametrize("refused", [1, 30])
def test_bundles_that_are_always_refused_do_not_hold_up_the_rest_and_are_a_backlog_with_the_reason(folder, refused):
    bad = [f"bad-{number}" for number in range(refused)]
    send(folder, *bad, "good")
    folder.drain(raising(TryLater("customer unknown"), bad))
    assert (folder.names("archive"), folder.names("incoming")) == (["good"], sorted(bad))
    send(folder, "later")
    messages = [each.message for each in folder.status(grace=None, later=120).problems]
    assert len(messages) == 1 and "customer unknown" in messages[0]


def test_a_drain_gives_up_on_an_outage(folder):
    send(folder, *map(str, range(50)))
    assert len(folder.drain(raising(TryLater("no database")))) <= 12
    assert len(folder.drain()) == 50


def test_a_long_try_later_is_stalled_until_a_bundle_goes_through(folder, monkeypatch):
    monkeypatch.setattr(backoff, "_FIRST_PAUSE", 0.001)
    repaired = threading.Event()
    send(folder, "a")
    with running(folder.site(), lambda job: repaired.is_set() or raising(TryLater("no database"))(job)):
        until(lambda: (found := problem(folder, "stalled")) and "no database" in found.message)
        assert not problem(folder, "stalled", grace=None)
        repaired.set()
        until(lambda: not folder.status().problems)


def test_a_worker_that_waits_out_a_full_disk_is_stalled(folder):
    freed, site = threading.Event(), folder.site()

    def full(name, *arguments):
        if name == "make_folder" and "ledger" in arguments[0][len(str(folder)) :] and not freed.is_set():
            raise OSError(errno.ENOSPC, "No space left on device")

    site.disk.native = Tap(full)
    send(folder, "a")
    with running(site, print, lease=1):
        until(lambda: (found := problem(folder, "stalled")) and "the disk is full" in found.message)
        freed.set()
        until(lambda: folder.names("archive"))


@pytest.mark.parametrize(("settings", "severity"), [("", Severity.WARNING), ("longest_run = 600", Severity.CRITICAL)])
def test_a_bundle_that_is_held_too_long_is_stalled(folder, settings, severity):
    found = []
    folder.put("handoff.toml", f"[waits]\n{settings}")
    send(folder, "a")
    folder.drain(
        lambda job: found.extend(problem(folder, "stalled", grace=None, later=s) for s in (500, HOUR)), lease=9999
    )
    assert (found[0], found[1].severity) == (None, severity)


def test_a_bundle_that_another_programs_worker_passes_over_is_a_backlog(folder):
    folder.bundle("incoming/skipped.csv")
    folder.lease("processing/w1/lock.json", age=-2 * HOUR)
    folder.bundle("processing/w1/b.csv")
    folder.age("processing/w1/b.csv.done", -2 * HOUR)
    assert problem(folder, "backlog", grace=None, later=2 * HOUR).paths == ["incoming/skipped.csv"]


@pytest.mark.parametrize(
    ("drain", "causes", "slows"),
    [(False, "aaaaa", True), (False, "ababa", False), (False, "ab" * 5, True), (True, "aaaaa", False)],
)
def test_only_a_run_of_like_failures_slows_a_worker_that_does_not_drain(drain, causes, slows):
    pace = Backoff(drain)
    for number, cause in enumerate(causes):
        pace.handled(str(number), cause)
    assert bool(pace.resume_at) is slows
    pace.handled("good")
    assert not pace.resume_at


def test_failures_that_differ_only_in_names_and_numbers_are_alike(folder, monkeypatch):
    monkeypatch.setattr(backoff, "_FIRST_PAUSE", 1000)
    send(folder, *(f"orders-{number}.csv" for number in range(9)))
    with running(folder.site(), lambda job: raising(HandlerFailed(f"{job.name}: no database"))(job)) as worker:
        until(lambda: worker._backoff.resume_at)
    assert len(folder.names("error")) == 5


@pytest.mark.parametrize("slip", ["[job]\ncontact = Batch team", "[folders]\narchive = 'elsewhere'"])
def test_a_slip_in_the_settings_changes_nothing_for_a_running_worker(folder, slip):
    def handler(job):
        folder.put("handoff.toml", slip)
        worker._next_sweep = 0

    send(folder, "a", "b")
    (worker := Worker(folder.site(), handler, drain=True)).run()
    assert folder.names("archive") == ["a", "b"]


def test_a_clean_up_of_empty_folders_stops_nothing(folder):
    def clean_up_before_each_claim(name, *paths):
        if name == "move" and "incoming" in paths[0][len(str(folder)) :] and paths[0] not in cleaned:
            cleaned.add(paths[0])
            for path, _, _ in os.walk(folder, topdown=False):
                with suppress(OSError):
                    os.rmdir(path)

    cleaned, site = set(), folder.site()
    site.disk.native = Tap(clean_up_before_each_claim)
    folder.put("handoff.toml", "[folders]\nper_sender = true")
    for name in "abc":
        folder.bundle(f"incoming/acme/{name}")
    assert work(site, print, drain=True) == {Outcome.DONE: 3}


def test_a_shortage_of_threads_leaves_fewer_jobs(folder, monkeypatch):
    start = threading.Thread.start
    monkeypatch.setattr(
        threading.Thread, "start", lambda self: (start if self.name == "heartbeat" else raising(RuntimeError()))(self)
    )
    send(folder, "a", "b")
    assert folder.drain(jobs=8) == ["a", "b"]


def test_a_shortage_of_descriptors_is_waited_out(folder):
    site, shortage = folder.site(), []

    def short(name, *_):
        if name.startswith(("open", "list")) and shortage:
            raise OSError(shortage.pop(), "Too many open files")

    site.disk.native = Tap(short)
    send(folder, "a", "b")
    assert work(site, lambda job: shortage.append(errno.EMFILE), drain=True, lease=1) == {Outcome.DONE: 2}


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_handler_may_use_a_process_pool(folder):
    def handler(job):
        with multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map(abs, range(9))

    send(folder, *"abcd")
    assert work(folder, handler, drain=True) == {Outcome.DONE: 4}


@posix_only
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_comes_twice_at_once_still_finishes_the_bundle(folder, number):
    send(folder, "a", "b")
    assert work(folder, lambda job: [signal.raise_signal(number) for _ in range(2)]) == {Outcome.DONE: 1}
