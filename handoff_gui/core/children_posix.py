"""Child processes that end when we do, however we die."""

import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import IO

from .errors import Cancelled

assert sys.platform != "win32"

Stream = IO[bytes] | int | None


class Children:
    """They share a process group with a shell that waits for our end of a pipe to close, and then kills the group.

    Being in their own group, they also miss the terminal's Ctrl+C, and can finish their bundle.
    """

    def __init__(self) -> None:
        self.ended = False
        self._guard: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()

    def start(
        self, command: Sequence[str], environment: Mapping[str, str], stdin: Stream = None, output: Stream = None
    ) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self.ended:
                raise Cancelled("The handler was not started.")
            if not self._guard or self._guard.poll() is not None:
                self._close_guard()
                script = "trap '' HUP INT TERM; read _; kill -KILL 0"
                self._guard = subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0)
            group = self._guard.pid
            return subprocess.Popen(
                command, env=environment, stdin=stdin, stdout=output, stderr=output, process_group=group
            )

    def wait(self, child: "subprocess.Popen[bytes]") -> int:
        try:
            return child.wait()
        except KeyboardInterrupt:
            self.end()
            child.wait()
            raise

    def end(self) -> None:
        with self._lock:
            self.ended = True
            self._close_guard()

    def _close_guard(self) -> None:
        if self._guard:
            self._guard.communicate()
            self._guard = None
