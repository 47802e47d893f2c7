"""The `handoff-gui` program."""

import ctypes
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from handoff_gui.core import BadInput
from handoff_gui.ui.app.crashes import catch_native_crashes, log_path, start_logging, tell_without_qt
from handoff_gui.ui.app.launch import Launch, Notice, read_launch

_THIS_PROCESS = -1
_DEBIAN_PACKAGES = "libegl1 libgl1 libxkbcommon-x11-0 libdbus-1-3 libfontconfig1 libglib2.0-0 libxcb-cursor0 "
_DEBIAN_PACKAGES += "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 fonts-dejavu-core"


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        launch = read_launch(sys.argv[1:] if arguments is None else arguments)
    except Notice as notice:
        _exit_with(str(notice), 0)
    except BadInput as error:
        _exit_with(str(error), error.exit_code)
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        _exit_with("There is no display to open a window on. `handoff status SITE` works without one.", 2)
    start_logging()
    catch_native_crashes()
    try:
        code = _run(launch)
    except Exception as error:
        logging.getLogger("handoff").exception("Could not start")
        advice = (
            f"\nOn Debian, Qt needs: sudo apt install {_DEBIAN_PACKAGES}"
            if isinstance(error, ImportError) and sys.platform == "linux"
            else ""
        )
        _exit_with(f"Handoff Monitor could not start: {error}{advice}\nThe log is {log_path()}", 1)
    end_process(code)


def end_process(code: int) -> NoReturn:
    """At once: a thread that is stuck on a dead share must not hold the process."""
    logging.shutdown()
    if sys.platform == "win32":
        ctypes.windll.ole32.OleFlushClipboard()  # what was copied is otherwise lost with us
        # A plain exit kills the other threads and then runs Qt's destructors, which can crash on what they left.
        ctypes.windll.kernel32.TerminateProcess(ctypes.c_void_p(_THIS_PROCESS), code)
    os._exit(code)


def _run(launch: Launch) -> int:
    from handoff_gui.ui.app.application import start  # here, so that a Qt that cannot load is explained

    application, window = start(launch)
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: window.frame.close_unasked())
    return application.exec()


def _exit_with(message: str, code: int) -> NoReturn:
    tell_without_qt(message, is_error=bool(code))
    sys.exit(code)
