"""How a handler that is a program ends, and what ends with it."""

import errno
import io
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from handoff_gui.core.errors import BadInput, Cancelled, HandlerFailed, HandlerStopped, TryLater
from handoff_gui.core.processes import children
from handoff_gui.core.workers.command import CommandHandler
from tests.sites import HANDOFF, PROJECT, handoff
from tests.windows.system import eventually

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a shell")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets us adopt orphans")
adopting = pytest.mark.skipif(sys.platform not in ("linux", "win32"), reason="only a process group is followed here")

PYTHON = [getattr(sys, "_base_executable", sys.executable), "-S", "-c"]
SLEEPER = "import os, sys, time; os.mkdir(f'{sys.argv[1]}/{os.getpid()}.pid'); time.sleep(100)"
# Starts a sleeper that has left its group and its session, and waits for the test to make `go`.
PARENT = f"""
import os, subprocess, sys, time
apart = dict(creationflags=0x208) if os.name == 'nt' else dict(start_new_session=True)
subprocess.Popen([sys.executable, '-S', '-c', {SLEEPER!r}, sys.argv[1]], **apart)
while not os.path.exists(sys.argv[1] + '/go'):
    time.sleep(0.01)
"""


def job(path="a.csv"):
    return SimpleNamespace(path=Path(path), key="K", attempt=1)


def call(*command, **options):
    with closing(CommandHandler([str(word) for word in command], **options)) as handler:
        handler(job())


def sleeper(folder):
    (mark,) = eventually(lambda: list(folder.glob("*.pid")))
    return psutil.Process(int(mark.stem))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(*arguments, **options):
    command = [*HANDOFF, *map(str, arguments)]
    with subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_exit_75_asks_to_try_later_in_the_handlers_words_or_ours():
    with pytest.raises(TryLater, match=r"^database is down \(exit code 75\)$"):
        call(*PYTHON, "print('database is down'); raise SystemExit(75)")
    with pytest.raises(TryLater, match="exit code 75"):
        call(*PYTHON, "raise SystemExit(75)")


@posix_only
@pytest.mark.parametrize("script", ["kill -{} $$", "sh -c 'kill -{} $$'; exit $?"], ids=["itself", "in a shell"])
@pytest.mark.parametrize(
    ("name", "error"),
    [
        *((name, HandlerStopped) for name in ("TERM", "KILL", "USR1")),
        *((name, HandlerFailed) for name in ("SEGV", "ABRT", "BUS", "FPE", "ILL", "PIPE")),
    ],
)
def test_a_signal_from_outside_stops_a_handler_and_a_crash_fails_it(script, name, error):
    with pytest.raises(error):
        call("sh", "-c", "ulimit -c 0; " + script.format(name))


@pytest.mark.parametrize("code", [1, 128, 255])
def test_a_high_exit_code_that_is_no_usual_signal_is_a_failure(code):
    with pytest.raises(HandlerFailed, match=f"exit code {code}"):
        call(*PYTHON, f"raise SystemExit({code})")


def test_a_program_that_is_gone_is_tried_later_and_runs_once_it_is_back(tmp_path):
    program = tmp_path / ("load.exe" if sys.platform == "win32" else "load")
    program.touch(0o755)
    with closing(CommandHandler([str(program)])) as handler:
        program.unlink()
        with pytest.raises(TryLater, match="Cannot start"):
            handler(job())
        if sys.platform != "win32":
            program.touch(0o755)
            program.write_text("#!/bin/sh\n")
            handler(job())


@pytest.mark.parametrize(("module", "name"), [(tempfile, "TemporaryFile"), (subprocess, "Popen")])
def test_a_shortage_before_the_start_is_tried_later_with_its_cause(monkeypatch, module, name):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(module, name, refuse)
    with pytest.raises(TryLater, match="Too many open files"):
        call(*PYTHON, "")


def test_a_handler_past_its_time_limit_is_stopped_and_the_next_one_runs():
    with closing(
        CommandHandler([*PYTHON, "import time; time.sleep({})"], time_limit=2 if os.name == "nt" else 0.5)
    ) as handler:
        with pytest.raises(HandlerStopped, match="time limit"):
            handler(job("100"))
        handler(job("0"))


@pytest.mark.parametrize("limit", [0, -1, float("nan")])
def test_a_time_limit_that_is_no_time_is_refused(limit):
    with pytest.raises(BadInput):
        CommandHandler(PYTHON, time_limit=limit)


@posix_only
def test_at_the_time_limit_a_handler_may_clean_up_but_its_exit_0_is_no_success(tmp_path):
    with pytest.raises(HandlerStopped):
        call("sh", "-c", "trap 'touch \"$0\"; exit 0' TERM; sleep 100", tmp_path / "clean", time_limit=0.5)
    assert (tmp_path / "clean").exists()


@posix_only
def test_a_handler_that_ignores_the_request_to_stop_is_killed(monkeypatch):
    monkeypatch.setattr(children, "TIME_TO_CLEAN_UP", 0.1)
    with pytest.raises(HandlerStopped):
        call("sh", "-c", "trap '' TERM; sleep 200", time_limit=0.2)


@adopting
@pytest.mark.parametrize("how", ["exits", "is closed"])
def test_what_a_handler_started_in_a_session_of_its_own_ends_with_it(tmp_path, how):
    with ThreadPoolExecutor() as pool, closing(CommandHandler([*PYTHON, PARENT, str(tmp_path)])) as handler:
        running = pool.submit(handler, job())
        left = sleeper(tmp_path)
        if how == "exits":
            (tmp_path / "go").touch()
            running.result()
        else:
            handler.close()
            assert isinstance(running.exception(), Cancelled)
        eventually(lambda: has_ended(left))


def test_a_closed_command_starts_nothing(tmp_path):
    (handler := CommandHandler([*PYTHON, SLEEPER, str(tmp_path)])).close()
    with pytest.raises(Cancelled):
        handler(job())
    assert not list(tmp_path.glob("*.pid"))


@adopting
@pytest.mark.parametrize("owner", [["work"], ["lock", "nightly"]], ids=["work", "lock"])
def test_what_a_command_started_in_a_session_of_its_own_ends_when_its_owner_is_killed(folder, tmp_path, owner):
    folder.publish("a.csv")
    with started(owner[0], folder, *owner[1:], "--", *PYTHON, PARENT, tmp_path):
        left = sleeper(tmp_path)
    eventually(lambda: has_ended(left))


@linux_only
def test_a_handler_whose_keeper_is_killed_is_stopped_and_the_next_one_runs(tmp_path):
    with ThreadPoolExecutor() as pool, closing(CommandHandler([*PYTHON, "{}", str(tmp_path)])) as handler:
        running = pool.submit(handler, SimpleNamespace(path=SLEEPER, key=None, attempt=1))
        (left := sleeper(tmp_path)).parent().kill()
        assert isinstance(running.exception(), HandlerStopped)
        eventually(lambda: has_ended(left))
        handler(job("pass"))


@posix_only
def test_a_handler_that_signals_its_group_and_exits_leaves_its_sibling_alone(tmp_path):
    script = 'cd "$1"; case $0 in rude) kill 0;; esac; touch began; until test -e go; do sleep .01; done'
    with ThreadPoolExecutor() as pool, closing(CommandHandler(["sh", "-c", script, "{}", str(tmp_path)])) as handler:
        sibling = pool.submit(handler, job("quiet"))
        eventually((tmp_path / "began").exists)
        with pytest.raises(HandlerStopped):
            handler(job("rude"))
        (tmp_path / "go").touch()
        assert sibling.exception() is None


@linux_only
def test_a_handler_inherits_only_its_three_streams(tmp_path):
    call("sh", "-c", 'exec ls /proc/self/fd >"$0"', tmp_path / "open")
    assert (tmp_path / "open").read_text().split() == ["0", "1", "2", "3"]  # the last is the listing's own


@linux_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_to_lock_lets_its_command_clean_up_under_a_lease_that_is_still_renewed(folder, tmp_path, name):
    number = getattr(signal, name)
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("what we ignore, lock ignores too")
    clean_up = "touch cleaning; until test -e go; do sleep .01; done; touch clean; exit 9"
    inner = f"trap '{clean_up}' {name[3:]}; touch began; while :; do sleep .01; done"
    # The outer shell does not wait for the clean-up, and the inner one is in another session.
    command = ["sh", "-c", 'cd "$0"; setsid sh -c "$1"; :', tmp_path, inner]
    with started("lock", folder, "nightly", "--lease", 1.5, "--", *command) as holder:
        eventually((tmp_path / "began").exists)
        holder.send_signal(number)
        eventually((tmp_path / "cleaning").exists)
        holder.terminate()  # as timeout(1) does
        before = (folder / "nightly.lock.json").read_bytes()
        eventually(lambda: (folder / "nightly.lock.json").read_bytes() != before)
        (tmp_path / "go").touch()
        assert holder.wait() == 128 + number
    assert (tmp_path / "clean").exists()
    assert not (folder / "nightly.lock.json").exists()


def test_lock_passes_its_input_and_output_through(folder):
    assert handoff("lock", folder, "nightly", "--", *PYTHON, "print(input()[::-1])", input="abc\n").stdout == "cba\n"


def test_each_run_has_only_its_own_output():
    with closing(CommandHandler([*PYTHON, "import sys; sys.stdout.write('{}'.strip('-')); sys.exit(1)"])) as handler:
        for word in ("-", "first", "-", "second", "third"):
            with pytest.raises(HandlerFailed) as failure:
                handler(job(word))
            assert failure.value.output == word.strip("-")


@posix_only
def test_a_script_whose_interpreter_is_missing_was_not_started(tmp_path):
    (script := tmp_path / "load").write_text("#!/usr/bin/env python9\n")
    script.chmod(0o755)
    with pytest.raises(TryLater, match="python9"):
        call(str(script))


def test_a_handler_that_succeeded_is_done_although_its_output_could_not_be_passed_on(folder):
    class Closed(io.BytesIO):
        def write(self, _):
            raise BrokenPipeError

    folder.publish("a.csv")
    with closing(CommandHandler([sys.executable, "-c", "print('loaded')"], echo=Closed())) as handler:
        folder.drain(handler)
    assert folder.names("archive") == ["a.csv"]
