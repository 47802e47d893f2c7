import json
import os
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from handoff_gui.core import BadInput
from handoff_gui.core.workers.command import CommandHandler
from tests.sites import HANDOFF, PROJECT, handoff
from tests.windows.system import FOREIGN_NAMES, UNDER_WINE, eventually, windows_only

pytestmark = windows_only

AWKWARD_NAMES = ["a&b.csv", "%OS%.csv", "100%.csv", "a^b.csv", "!OS!.csv", "a (1), b;c=d.csv", "$(a) 'b' `c.csv"]


@pytest.fixture
def jobs(tmp_path):
    (jobs := tmp_path / "R&D jobs").mkdir()
    return jobs


def run(folder, *command):
    with closing(CommandHandler([str(part) for part in command])) as handler:
        folder.drain(handler)


def recording_batch_file(path):
    path.with_name("record.py").write_text("import json, sys\nprint(json.dumps(sys.argv[1:]))")
    # Not "%~1": Wine's cmd expands that a second time.
    path.write_text(f'@"{sys.executable}" -S "%~dp0record.py" %1 %2 >>"%~dp0seen.txt"\n')
    return lambda: [json.loads(line) for line in path.with_name("seen.txt").read_text().splitlines()]


@pytest.mark.parametrize("script", ["load.bat", "load.CMD"])
def test_a_name_stays_a_name_in_a_batch_file(folder, jobs, script):
    seen, names = recording_batch_file(jobs / script), sorted(AWKWARD_NAMES + FOREIGN_NAMES)
    for name in names:
        folder.publish(name)
    run(folder, jobs / script, "{}", "/fast")
    assert sorted((os.path.basename(path), flag) for path, flag in seen()) == [(name, "/fast") for name in names]
    assert folder.names("archive") == names


def test_a_batch_file_that_fails_gives_its_words_and_its_code(folder, jobs):
    (jobs / "load.bat").write_text("@echo database is locked\n@exit /b 7\n")
    folder.publish("a.csv")
    run(folder, jobs / "load.bat")
    assert "database is locked (exit code 7)" in folder.status().problems[0].message


def test_lock_runs_a_batch_file_with_its_arguments_whole(folder, jobs):
    seen = recording_batch_file(jobs / "export.cmd")
    assert handoff("lock", folder, "nightly", "--", jobs / "export.cmd", "a&b %OS%", "two words").returncode == 0
    assert seen() == [["a&b %OS%", "two words"]]


@pytest.mark.skipif(UNDER_WINE, reason="Wine's powershell.exe runs nothing")
def test_a_name_stays_a_name_in_a_powershell_script(folder, jobs):
    name = "a&b %OS% ^!; $(c) 'd' `e 注文.csv"
    script = 'param($Path)\n[IO.File]::WriteAllText("$PSScriptRoot\\seen.txt", $Path)\nexit 7\n'
    (jobs / "load.ps1").write_text(script)
    folder.publish(name)
    run(folder, jobs / "load.ps1", "{}")
    assert "exit code 7" in folder.status().problems[0].message
    assert os.path.basename((jobs / "seen.txt").read_text("utf-8")) == name


def test_a_script_that_windows_cannot_run_is_refused_before_any_bundle_fails(jobs):
    (jobs / "load.vbs").touch()
    with pytest.raises(BadInput, match="interpreter"):
        CommandHandler([str(jobs / "load.vbs")])


def test_what_a_handler_started_ends_when_its_worker_is_killed(folder, jobs):
    (jobs / "wait.py").write_text("import os, sys, time\nos.mkdir(f'{sys.argv[1]}/{os.getpid()}.pid')\ntime.sleep(90)")
    (jobs / "load.bat").write_text(f'@"{sys.executable}" -S "%~dp0wait.py" "%~dp0."\n')
    folder.publish("a.csv")
    command = [*HANDOFF, "work", folder, "--", jobs / "load.bat"]
    with subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.DEVNULL) as worker:
        try:
            (mark,) = eventually(lambda: list(jobs.glob("*.pid")))
            grandchild = psutil.Process(int(mark.stem))
        finally:
            worker.kill()
    grandchild.wait(20)
