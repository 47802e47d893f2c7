"""Real processes, really killed."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.sites import HANDOFF, PROJECT

HANDLER = "import os, sys, time; open(sys.argv[1], 'w').write(f'{os.getpid()}.'); time.sleep(100)"


def until(condition):
    while not condition():  # the test's own timeout ends it
        time.sleep(0.02)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def running(world, tmp_path):
    """A worker of the command line, and its handler in the middle of a bundle."""
    world.send()
    note = tmp_path / "pid"
    python = getattr(sys, "_base_executable", sys.executable)
    command = [*HANDOFF, "work", str(world), "--drain", "--lease", "3", "--", python, "-c", HANDLER, str(note)]
    with subprocess.Popen(command, cwd=PROJECT, stderr=subprocess.PIPE, encoding="utf-8") as worker:
        try:
            until(lambda: note.exists() and note.read_text().endswith("."))
            yield worker, psutil.Process(int(note.read_text()[:-1]))
        finally:
            worker.kill()


def test_a_killed_worker_takes_its_handler_along_and_leaves_the_bundle_in_doubt(world, running):
    worker, handler = running
    worker.kill()
    until(lambda: has_ended(handler))
    world.expire_leases()
    assert world.drain() == []
    assert "in-doubt" in {problem.code for problem in world.problems()}
    world.settle()


@pytest.mark.skipif(sys.platform == "win32", reason="there a killed process only has an exit code")
def test_a_killed_handler_leaves_its_bundle_in_doubt(world, running):
    worker, handler = running
    handler.kill()
    assert worker.wait() == 1
    assert [problem.code for problem in world.problems()] == ["in-doubt"]
    world.settle()


def test_a_reclaimed_worker_stops_its_handler_says_so_and_exits_1(world, running):
    worker, handler = running
    assert not world.operate("reclaim", "processing", force=True).refused
    assert "lost its lease" in worker.stderr.read()
    assert worker.wait() == 1
    until(lambda: has_ended(handler))
    world.settle()


@pytest.mark.skipif(sys.platform == "win32", reason="starting its processes takes minutes without fork")
def test_a_short_soak_loses_nothing_and_repeats_nothing_unasked(tmp_path):
    options = ["--bundles=400", "--workers=3", "--kills=15", "--names=40", "--lease=0.3"]
    command = [sys.executable, "-m", "tests.faults.soak", str(tmp_path), *options]
    result = subprocess.run(command, cwd=PROJECT, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
