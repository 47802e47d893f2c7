"""Start a built program as it would be on an operator's machine."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from desktop import Window, windows_of

PATIENCE = 90


def bare_environment(home: Path) -> dict[str, str]:
    """With no Python on PATH, which would supply any DLL that the release lacks."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "QT_", "WINEPATH"))}
    return kept | {"PATH": os.path.join(os.environ["SYSTEMROOT"], "System32"), "HANDOFF_HOME": str(home)}


class Windowed:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.pids = [process.pid]

    def look_for_children(self) -> None:
        """The one-file exe unpacks itself, and its child has the window."""
        with suppress(psutil.Error):
            self.pids[1:] = [child.pid for child in psutil.Process(self.process.pid).children()]

    def wait_for(self, title: str, one_file: bool = False) -> Window:
        deadline = time.monotonic() + PATIENCE
        while True:
            if one_file and len(self.pids) == 1:
                time.sleep(0.1)
                self.look_for_children()
            windows = windows_of(*self.pids)
            if found := [window for window in windows if title in window.title]:
                return found[0]
            if boxes := [window.message() or window.title for window in windows if window.is_message_box]:
                raise AssertionError(f"It said: {boxes}")
            assert self.process.poll() is None, f"It ended with code {self.process.returncode}."
            assert time.monotonic() < deadline, f"No window is titled {title!r}: {windows}"
            time.sleep(0.01)

    def close(self, window: Window) -> int:
        window.close()
        return self.process.wait(PATIENCE)


@contextmanager
def double_clicked(program: Path, *arguments: object, home: Path) -> Iterator[Windowed]:
    """With no console and no standard streams."""
    command = [str(part) for part in (program, *arguments)]
    with subprocess.Popen(command, env=bare_environment(home), creationflags=subprocess.DETACHED_PROCESS) as process:
        windowed = Windowed(process)
        try:
            yield windowed
        finally:
            if process.poll() is None:
                windowed.look_for_children()
                for pid in reversed(windowed.pids):
                    with suppress(psutil.Error):
                        psutil.Process(pid).kill()
