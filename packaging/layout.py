"""Where the release's inputs and outputs are."""

import runpy
from pathlib import Path

PACKAGING = Path(__file__).resolve().parent
PROJECT = PACKAGING.parent
RESOURCES = PROJECT / "resources"
VERSION: str = runpy.run_path(str(PROJECT / "handoff_gui" / "__init__.py"))["__version__"]

WORK = PROJECT / "build"
TIME_ZONES = WORK / "tzdata.zip"
ICON = WORK / "handoff.ico"

DIST = PROJECT / "dist"
ONE_FILE = DIST / "handoff-gui.exe"
FOLDER = DIST / f"handoff-monitor-{VERSION}"
ZIP = DIST / f"{FOLDER.name}.zip"
NOTICES = DIST / "THIRD-PARTY-NOTICES.txt"
CHECKSUMS = DIST / "SHA256SUMS.txt"
