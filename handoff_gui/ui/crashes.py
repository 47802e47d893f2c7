"""The log, and what happens on an error that nobody expected: it is logged and shown, and the window stays up."""

import faulthandler
import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from types import TracebackType

from .. import __version__
from ..monitor.local_settings import log_folder

log = logging.getLogger("handoff")


def log_path() -> str:
    return os.path.join(log_folder(), "handoff-gui.log")


def start_logging() -> None:
    log.setLevel(logging.INFO)
    log.addHandler(logging.NullHandler())
    with suppress(OSError):  # a locked-down profile is no reason to refuse to start
        os.makedirs(log_folder(), exist_ok=True)
        handler = RotatingFileHandler(log_path(), "a", 1 << 20, 3, "utf-8", errors="backslashreplace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
        # For a crash outside Python. It has its own file, because the log's is closed when it rotates.
        faulthandler.enable(os.open(os.path.join(log_folder(), "crash.log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND))
    log.info("Handoff Monitor %s started", __version__)


def catch_unexpected(show: Callable[[BaseException], None]) -> None:
    """`show` may be called from any thread."""

    def report(kind: type[BaseException], error: BaseException | None, trace: TracebackType | None) -> None:
        if error is not None:
            log.error("Unexpected error", exc_info=(kind, error, trace))
            show(error)

    sys.excepthook = report
    threading.excepthook = lambda found: report(found.exc_type, found.exc_value, found.exc_traceback)
