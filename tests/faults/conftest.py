import math

import pytest

from handoff_gui.core.basics import parallel
from handoff_gui.core.leases.heartbeat import Heartbeat
from tests.faults.world import World


@pytest.fixture(autouse=True)
def one_call_at_a_time(monkeypatch):
    """A paused call looks like a slow share, and the threads that this starts would defeat the seed."""
    monkeypatch.setattr(parallel, "_SLOW_CALL", math.inf)
    monkeypatch.setattr(Heartbeat, "beat_now", lambda _: None)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "site")
