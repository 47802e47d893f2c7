"""Outages of a real mount: $SHARE, whose server $SHARE_PID hangs on SIGSTOP and fails from one SIGUSR1 to the next."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import pytest

from tests.faults.world import World
from tests.sites import HANDOFF, PROJECT, handoff
from tests.windows.system import eventually

pytestmark = pytest.mark.skipif("SHARE_PID" not in os.environ, reason="needs a share at $SHARE that can be cut off")
OUTAGES = {"hangs": ("SIGSTOP", "SIGCONT"), "fails": ("SIGUSR1", "SIGUSR1")}


@pytest.fixture
def world():
    return World(tempfile.mkdtemp(dir=os.environ["SHARE"]))


@contextmanager
def outage(kind):
    begin, end = (getattr(signal, name) for name in OUTAGES[kind])
    os.kill(int(os.environ["SHARE_PID"]), begin)
    try:
        yield
    finally:
        os.kill(int(os.environ["SHARE_PID"]), end)
        time.sleep(0.1)  # the signal is not handled at once


@pytest.mark.parametrize("kind", OUTAGES)
def test_status_and_actions_exit_3_while_the_share_is_out(world, kind):
    world.send()
    with outage(kind):
        assert handoff("status", world, "--timeout", 1).returncode == 3
        assert handoff("quarantine", world, "incoming", "--yes", "--timeout", 1).returncode == 3
    assert handoff("status", world).returncode == 0


@pytest.mark.parametrize("kind", OUTAGES)
def test_two_workers_wait_through_an_outage_longer_than_their_leases_and_run_each_bundle_once(world, tmp_path, kind):
    names = sorted(f"{number}.csv" for number in range(20))
    for name in names:
        world.send(name)
    log = tmp_path / "ran"
    handler = [
        sys.executable,
        "-c",
        f"import os, sys; print(os.path.basename(sys.argv[1]), file=open({str(log)!r}, 'a'))",
    ]
    command = [*HANDOFF, "work", str(world), "--drain", "--lease", "1", "--grace", "1", "--", *handler, "{}"]
    with subprocess.Popen(command, cwd=PROJECT) as one, subprocess.Popen(command, cwd=PROJECT) as other:
        while not (log.exists() and len(log.read_text().split()) >= 6):
            time.sleep(0.01)
        with outage(kind):
            time.sleep(3)
    assert (one.returncode, other.returncode) == (0, 0)
    assert sorted(log.read_text().split()) == world.names("archive") == names


@pytest.mark.parametrize("kind", OUTAGES)
def test_lock_outlasts_a_short_outage_and_in_a_long_one_ends_its_command_and_exits(world, tmp_path, kind):
    pid = tmp_path / "pid"
    job = ["sh", "-c", 'echo $$ >"$0.new"; mv "$0.new" "$0"; exec sleep 100', str(pid)]
    command = [*HANDOFF, "lock", str(world), "nightly", "--lease", "3", "--grace", "0", "--", *job]
    with subprocess.Popen(command, cwd=PROJECT) as holder:
        try:
            eventually(pid.exists)
            with outage(kind):
                time.sleep(1.3)
            time.sleep(2.5)
            assert holder.poll() is None
            with outage(kind):
                assert holder.wait(20) == 1
                with pytest.raises(ProcessLookupError):
                    os.kill(int(pid.read_text()), 0)
        finally:
            holder.kill()
