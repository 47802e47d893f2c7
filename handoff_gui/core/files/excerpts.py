"""The start or the end of a file of any size, as text."""

import re
from functools import lru_cache
from typing import IO

from .disk import Disk
from .json_files import to_text

EXCERPT = 16384

_COMPLAINT = re.compile(r"error|exception|fail|fatal|denied|cannot|refused", re.IGNORECASE)
_STACK_FRAME = re.compile(r"\s+(at |File |\+ |\.\.\. )|\+ |At .*char:")
_PARTICULARS = re.compile(
    r"""[a-z]:\\[^\s'"]*|\\\\[^\s'"]+|(?<!\w)/[^\s'"]+/[^\s'"]*"""  # paths
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|[\w-]*\d[\w-]*(?:[.,:]\d\w*)*"  # numbers, times and ids
)
_ENDING = re.compile(r"(exit code|killed by signal) \d+")


def first_text(disk: Disk, path: str, size: int = EXCERPT) -> str:
    return disk.stream(path, lambda file, _: to_text(file.read(size) or b""))


def last_text(disk: Disk, path: str, size: int = EXCERPT) -> str:
    return disk.stream(path, lambda file, entry: tail_of(file, entry.size, size))


def report_text(disk: Disk, path: str, encoding: str) -> str:
    """The end of another program's report or log. `encoding` is the site's setting, if it has one."""
    return last_text(disk, path)


def tail_of(file: IO[bytes], length: int, size: int = EXCERPT) -> str:
    file.seek(0)
    if length <= size + 4:
        return to_text(file.read(size + 4)).strip()
    start = file.read(4)  # keeps the byte-order mark
    file.seek((length - size) // 4 * 4)
    text = to_text(start + file.read(size + 4))
    return (text.partition("\n")[2] or text).strip()


def telling_line(output: str) -> str:
    """The line of a program's output that most likely says why it failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and not _STACK_FRAME.match(line)]
    complaints = [line for line in lines if _COMPLAINT.search(line)]
    return (complaints or lines or [""])[-1][:300]


@lru_cache(maxsize=20_000)
def signature(cause: str, name: str) -> str:
    """An error message without the ids, numbers, paths and file name that differ from bundle to bundle."""
    if _ENDING.fullmatch(cause):
        return cause  # the number is all that there is to go by
    stem = name.rpartition(".")[0]
    text = cause.replace(name, "0")
    return _PARTICULARS.sub("#", (text.replace(stem, "0") if len(stem) > 3 else text).lower())
