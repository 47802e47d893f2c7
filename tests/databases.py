"""Scratch ledgers. $HANDOFF_TEST_POSTGRES is a server's URL with no database; $HANDOFF_TEST_PG_CTL is its pg_ctl."""

import os
import socketserver
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest

from handoff_gui.core.site.approvals import Approval, Request, grant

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


class Listener(socketserver.TCPServer):
    """On loopback. It counts who calls, and hangs up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.calls, self.port = 0, self.server_address[1]
        self.url = f"postgresql://loader@127.0.0.1:{self.port}/orders"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def verify_request(self, request, client_address):
        self.calls += 1
        return False

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def approved(url):
    grant([Request(Approval("database", url), "")])
    return url


@contextmanager
def scratch_ledger(home, folder):
    name = f"ledger_{os.urandom(4).hex()}"
    if home != "postgres":
        yield f"sqlite:///{folder / name}.db" if home == "sqlite" else ""
        return
    sql(f"{SERVER}/postgres", f"CREATE DATABASE {name}")
    try:
        # The programs that are started inherit it, and a benchmark leaves nothing in the user's own settings.
        with patch.dict(os.environ, HANDOFF_HOME=os.environ.get("HANDOFF_HOME", str(folder / "home"))):
            yield approved(f"{SERVER}/{name}")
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
