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


def seconds_to_window(home: Path, title: str, program: Path, *arguments: object) -> float:
    started = time.perf_counter()
    with double_clicked(program, *arguments, home=home) as running:
        window = running.wait_for(title, one_file=program == ONE_FILE)
        seconds = time.perf_counter() - started
        running.close(window)
    return seconds


def main(rounds: str = "9") -> int:
    with tempfile.TemporaryDirectory() as scratch:
        (site := Path(scratch, "site")).joinpath("incoming").mkdir(parents=True)
        programs = {
            "bare Qt window": ("Bare", bare_window()),
            "folder, no site": ("Handoff Monitor", FOLDER / "handoff-gui.exe"),
            "folder, a site": ("Handoff Monitor", FOLDER / "handoff-gui.exe", site),
            "one file, a site": ("Handoff Monitor", ONE_FILE, site),
        }
        times: dict[str, list[float]] = {name: [] for name in programs}
        for _ in range(int(rounds) + 1):
            for name, start in programs.items():
                times[name].append(seconds_to_window(Path(tempfile.mkdtemp(dir=scratch)), *start))
    ratios = {}
    for name, (_warm_up, *taken) in times.items():
        bare = times["bare Qt window"][1:]
        ratios[name] = statistics.median(ours / theirs for ours, theirs in zip(taken, bare, strict=True))
        spread = f"{min(taken):.2f} to {max(taken):.2f}"
        print(f"{name:18} median {statistics.median(taken):.2f} s ({spread})  ratio {ratios[name]:.2f}")
    return int(max(ratios["folder, no site"], ratios["folder, a site"]) > LIMIT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
