"""With no stdout and no stderr, as in the windowed exe."""

import runpy
import subprocess
import sys

import pytest

from tests.sites import PROJECT
from tests.windows.system import eventually, windows_only

pytestmark = windows_only

START = """
import faulthandler, sys
from PySide6.QtCore import QTimer, qFatal
from handoff_gui.ui import main
from handoff_gui.ui.app import application
sys.stdout = sys.stderr = None
start = application.start
"""
ONCE_OPEN = "application.start = lambda launch: (start(launch), QTimer.singleShot(0, {}))[0]"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("application.start = lambda launch: 1 / 0", "division by zero"),
        (ONCE_OPEN.format("faulthandler._read_null"), "0xC0000005"),
        (ONCE_OPEN.format("lambda: qFatal('')"), "qFatal"),
    ],
    ids=["at the start", "outside Python", "in Qt"],
)
def test_a_crash_leaves_a_log_and_a_message_that_says_where_it_is(private_home, fault, cause):
    desktop = runpy.run_path(str(PROJECT / "packaging" / "desktop.py"))
    with subprocess.Popen([sys.executable, "-c", f"{START}{fault}\nmain.main([])"], cwd=PROJECT) as program:
        try:
            (box,) = eventually(lambda: [each for each in desktop["windows_of"](program.pid) if each.is_message_box])
            message = box.message()
        finally:
            program.kill()
    log = private_home / "handoff-gui.log"
    assert cause in message and str(log) in message
    assert cause in log.read_text("utf-8")


def test_logging_goes_on_when_another_window_keeps_the_log_from_rotating(private_home):
    script = "from handoff_gui.ui.app.crashes import *; start_logging(); log.info('still here')"
    with open(private_home / "handoff-gui.log", "w") as held:
        print("x" * (1 << 20), file=held, flush=True)
        subprocess.run([sys.executable, "-c", script], cwd=PROJECT, check=True)
    assert "still here" in (private_home / "handoff-gui.log").read_text("utf-8")


def test_closing_runs_no_destructor_of_qts_and_keeps_what_was_copied(folder, private_home, qapp):
    qapp.clipboard().clear()  # while we own it, the other program would have to wait for us
    copy_and_close = "lambda: (Q.clipboard().setText(sys.argv[1]), Q.closeAllWindows())"
    lines = [START, "from PySide6.QtWidgets import QApplication as Q", ONCE_OPEN.format(copy_and_close), "main.main()"]
    assert subprocess.run([sys.executable, "-c", "\n".join(lines), folder], cwd=PROJECT).returncode == 0
    assert "destroyed before end of thread" not in (private_home / "handoff-gui.log").read_text("utf-8")
    paste = "from PySide6.QtGui import QGuiApplication as Q; print(Q([]).clipboard().text())"
    assert subprocess.check_output([sys.executable, "-c", paste], text=True).strip() == str(folder)
