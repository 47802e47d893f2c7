"""A handler's writes and its key commit together or not at all."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from handoff_gui.core import BadInput, LeaseLost
from handoff_gui.core.ledger.homes import ledger_of
from tests.databases import CONTROL, needs_control, on, server_down, sql
from tests.faults.order_load import load_under_fire
from tests.sites import HOUR

BOTH = on("sqlite", "postgres")


@pytest.fixture
def rows(ready, ledger_url):
    sql(ledger_url, "CREATE TABLE loaded (name TEXT)")
    ready.publish("a.csv", key="k")
    return lambda: [name for (name,) in sql(ledger_url, "SELECT name FROM loaded")]


def insert(job):
    job.transaction.execute(f"INSERT INTO loaded VALUES ('try {job.attempt}')")


@BOTH
def test_the_writes_are_unseen_until_the_key_is_done(ready, rows):
    def handler(job):
        insert(job)
        assert (rows(), ledger_of(ready.site()).state("k").done) == ([], None)

    ready.drain(handler, transactional=True)
    assert (rows(), ready.names("archive")) == (["try 1"], ["a.csv"])


@BOTH
def test_a_failure_is_rolled_back_and_retry_applies_it_once(ready, rows):
    ready.drain(lambda job: (insert(job), 1 / 0), transactional=True)
    assert (rows(), ready.names("error")) == ([], ["a.csv"])
    ready.act("retry", "error")
    ready.drain(insert, transactional=True)
    assert rows() == ["try 2"]


@BOTH
def test_a_handler_cannot_commit_without_its_key(ready, rows):
    ready.drain(lambda job: (insert(job), job.transaction.commit()), transactional=True)
    assert (rows(), ready.names("error")) == ([], ["a.csv"])


@on("postgres")
def test_a_handler_that_swallows_a_database_error_fails_and_is_not_taken_for_done(ready, rows):
    def handler(job):
        insert(job)
        with suppress(Exception):
            job.transaction.execute("SELECT 1 / 0")

    ready.drain(handler, transactional=True)
    assert (rows(), ready.names("error")) == ([], ["a.csv"])


@on("sqlite")
def test_a_handlers_row_factory_does_not_outlast_it(ready, rows):
    ready.publish("b.csv")
    ready.drain(lambda job: setattr(job.transaction, "row_factory", lambda *_: sqlite3), transactional=True)
    assert ready.names("archive") == ["a.csv", "b.csv"]


@on("postgres")
def test_a_handler_that_always_breaks_its_connection_fails_in_the_end(ready, rows):
    seen = ready.drain(lambda job: job.transaction.close(), transactional=True, lease=0.5)
    assert (len(seen), ready.names("error")) == (10, ["a.csv"])


@on("postgres")
def test_a_frozen_workers_transaction_is_ended_by_the_peer_that_takes_over(ready, rows):
    frozen, thaw = threading.Event(), threading.Event()

    def freezing(job):
        insert(job)
        frozen.set()
        thaw.wait(60)

    with ThreadPoolExecutor(1) as pool:
        sleeper = pool.submit(ready.drain, freezing, transactional=True, lease=600)
        assert frozen.wait(60)
        ready.age(ready.find("processing", "lock.json"), HOUR)
        assert "in-doubt" not in ready.codes()
        ready.drain(insert, transactional=True)
        thaw.set()
        assert isinstance(sleeper.exception(), LeaseLost)
    assert (rows(), ready.names("archive"), ready.codes()) == (["try 2"], ["a.csv"], set())


@on("postgres")
@needs_control
def test_a_restart_inside_the_handler_is_no_failure_of_the_bundle(ready, rows):
    def handler(job):
        insert(job)
        if not restarts:
            with server_down():
                restarts.append(1)

    restarts = []
    ready.drain(handler, transactional=True, lease=5)
    assert (rows(), ready.names("archive")) == (["try 1"], ["a.csv"])


@BOTH
def test_a_commit_whose_reply_is_lost_counts_once(ready, rows, monkeypatch):
    from handoff_gui.core.errors import LedgerDown
    from handoff_gui.core.ledger.sql import SqlLedger

    attempt, answered = SqlLedger._attempt, set()

    def losing_first_replies(ledger, step, *others):
        result = attempt(ledger, step, *others)
        if step not in answered:
            answered.add(step)
            raise LedgerDown("The reply was lost.")
        return result

    monkeypatch.setattr(SqlLedger, "_attempt", losing_first_replies)
    assert ready.drain(insert, transactional=True, lease=0.5) == ["a.csv"]
    assert (rows(), ready.names("archive")) == (["try 1"], ["a.csv"])


@BOTH
def test_the_example_loads_every_row_once_through_kills(ledger_url, tmp_path):
    restart = ledger_url.startswith("postgres") and bool(CONTROL)
    figures = load_under_fire(tmp_path / "orders", ledger_url, bundles=60, kills=6, restart=restart)
    assert [figures[name] for name in ("kills", "rows missing", "rows repeated", "problems")] == [6, 0, 0, 0]


def test_a_transactional_worker_needs_a_database(folder):
    with pytest.raises(BadInput, match="needs a database"):
        folder.drain(transactional=True)
