import os
import sys

import pytest
from hypothesis import settings

from handoff_gui.core.workers import backoff
from tests import databases
from tests.sites import Folder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

if sys.platform != "win32":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Settings and logs go to a scratch folder, also in the programs that a test starts."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HANDOFF_HOME", str(home))
    return home


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(backoff, "_FIRST_PAUSE", 0.0001)


@pytest.fixture
def listener(monkeypatch, tmp_path):
    """A stranger's server, and a machine that has a password and names no server of its own."""
    pytest.importorskip("psycopg")
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    with databases.Listener() as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    """An empty site to fill."""
    return Folder(tmp_path / "site")


@pytest.fixture
def ledger_url(request, tmp_path, private_home):
    """The address of a new, empty ledger of the kind that the test is parametrized with."""
    if request.param == "postgres" and not databases.SERVER:
        pytest.skip("needs a PostgreSQL server: run the tests through .ci/postgres, or set $HANDOFF_TEST_POSTGRES")
    with databases.scratch_ledger(request.param, tmp_path) as url:
        yield url
