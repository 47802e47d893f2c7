"""The third-party notices, made from what was really collected."""

import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from layout import NOTICES, PACKAGING, VERSION

_LICENCE_FILE = re.compile(r"\.dist-info/(.*/)?(licen[cs]e|copying|notice)[^/]*$", re.IGNORECASE)
# Their wheels hold only a pointer to the commercial licence. We use them under the LGPL, which is in `licences/`.
_QT = {"pyside6_essentials", "shiboken6"}


def distributions_of(paths: Iterable[str]) -> list[metadata.Distribution]:
    """The installed packages that these module names and file paths come from, and the bootloader's."""
    owners = metadata.packages_distributions()
    tops = {re.split(r"[./\\]", path)[0] for path in paths} | {"PyInstaller"}
    names = {name for top in tops - {"handoff_gui"} for name in owners.get(top, ())}
    return [metadata.distribution(name) for name in sorted(names, key=str.lower)]


def _licence_of(package: metadata.Distribution) -> str:
    files = [file for file in package.files or () if _LICENCE_FILE.search(file.as_posix())]
    if not files:
        sys.exit(f"{package.name} would be shipped, and has no licence file.")
    return "\n\n".join(file.read_text("utf-8") for file in files)


def write_notices(packages: list[metadata.Distribution]) -> None:
    preface = (PACKAGING / "notices-preface.txt").read_text("utf-8")
    versions = {"qt": metadata.version("PySide6_Essentials"), "psycopg": metadata.version("psycopg")}
    sections = {f"Handoff Monitor {VERSION}: third-party notices": preface.format(**versions)}
    sections[f"Python {sys.version.split()[0]}"] = min(Path(sys.base_prefix).glob("LICENSE*.txt")).read_text("utf-8")
    for package in packages:
        if package.name.lower().replace("-", "_") not in _QT:
            sections[f"{package.name} {package.version}"] = _licence_of(package)
    for file in sorted((PACKAGING / "licences").iterdir()):
        sections[file.stem] = file.read_text("utf-8")
    rule = "=" * 79
    text = "\n\n".join(f"{rule}\n{title}\n{rule}\n\n{body.strip()}" for title, body in sections.items())
    NOTICES.write_text(text + "\n", "utf-8")
