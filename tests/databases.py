"""Scratch ledgers. $HANDOFF_TEST_POSTGRES is a server's URL with no database; $HANDOFF_TEST_PG_CTL is its pg_ctl."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

SERVER = os.environ.get("HANDOFF_TEST_POSTGRES")
CONTROL = os.environ.get("HANDOFF_TEST_PG_CTL") if sys.platform != "win32" else None
HOMES = ("folder", "sqlite", "postgres")

needs_control = pytest.mark.skipif(not CONTROL, reason="needs a PostgreSQL server that it may stop: use .ci/postgres")


def on(*homes):
    return pytest.mark.parametrize("ledger_url", homes, indirect=True)


def connect(url):
    if url.startswith("sqlite:///"):
        return sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None, timeout=30)
    import psycopg

    return psycopg.connect(url, autocommit=True)


def sql(url, statement):
    with closing(connect(url)) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def scratch_ledger(home, folder):
    name = f"ledger_{os.urandom(4).hex()}"
    if home != "postgres":
        yield f"sqlite:///{folder / name}.db" if home == "sqlite" else ""
        return
    sql(f"{SERVER}/postgres", f"CREATE DATABASE {name}")
    try:
        yield f"{SERVER}/{name}"
    finally:
        sql(f"{SERVER}/postgres", f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def server_down():
    """As in a crash: nothing is flushed, and no client is told."""
    subprocess.run([*CONTROL.split(), "stop", "-m", "immediate"], check=True)
    try:
        yield
    finally:
        subprocess.run([*CONTROL.split(), "start"], check=True)
