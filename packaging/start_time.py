"""Time the built programs against a bare Qt window that is frozen the default way, taking turns.

python packaging/start_time.py [ROUNDS]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from layout import FOLDER, ONE_FILE, WORK
from running import double_clicked

LIMIT = 1.5
BARE = """\
from PySide6.QtWidgets import QApplication, QMainWindow
application = QApplication([])
window = QMainWindow(windowTitle="Bare")
window.show()
application.exec()
"""


def bare_window() -> Path:
    place = WORK / "bare"
    program = place / "dist" / "bare" / "bare.exe"
    if not program.exists():
        place.mkdir(parents=True, exist_ok=True)
        (place / "bare.py").write_text(BARE)
        options = ["--windowed", "--noupx", "--noconfirm", "--log-level", "WARN"]
        subprocess.run([sys.executable, "-m", "PyInstaller", *options, "bare.py"], cwd=place, check=True)
    return program


def seconds_to_window(home: Path, first: str, ready: str, program: Path, *arguments: object) -> tuple[float, float]:
    """Until it is on the screen, and until it has its contents. The window's title tells."""
    started, times = time.perf_counter(), []
    with double_clicked(program, *arguments, home=home) as running:
        for title in (first, ready):
            window = running.wait_for(title, one_file=program == ONE_FILE)
            times.append(time.perf_counter() - started)
        assert running.close(window) == 0
    return times[0], times[1]


def main(rounds: str = "9") -> int:
    with tempfile.TemporaryDirectory() as scratch:
        (site := Path(scratch, "site")).joinpath("incoming").mkdir(parents=True)
        ours = "Handoff Monitor", f"{site.name} –"
        programs = {
            "bare Qt window": ("Bare", "Bare", bare_window()),
            "folder": (*ours, FOLDER / "handoff-gui.exe", site),
            "one file": (*ours, ONE_FILE, site),
        }
        times: dict[str, list[tuple[float, float]]] = {name: [] for name in programs}
        for _ in range(int(rounds) + 1):
            for name, start in programs.items():
                times[name].append(seconds_to_window(Path(tempfile.mkdtemp(dir=scratch)), *start))
    ratios, bare = {}, [shown for shown, _ in times["bare Qt window"][1:]]
    for name, (_warm_up, *taken) in times.items():
        for stage, seconds in zip(("shown", "ready"), zip(*taken, strict=True), strict=True):
            ratios[name, stage] = statistics.median(ours / theirs for ours, theirs in zip(seconds, bare, strict=True))
            print(f"{name:16}{stage}  median {statistics.median(seconds):.2f} s  ratio {ratios[name, stage]:.2f}")
    return int(ratios["folder", "shown"] > LIMIT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
