"""The start or the end of a file of any size, as text."""

import re
from typing import IO

from .disk import Disk
from .records import to_text

EXCERPT = 16384

_COMPLAINT = re.compile(r"error|exception|fail|fatal|denied|cannot|refused", re.IGNORECASE)
_STACK_FRAME = re.compile(r"\s+(at |File |\+ |\.\.\. )|\+ |At .*char:")


def first_text(disk: Disk, path: str, size: int = EXCERPT) -> str:
    return disk.stream(path, lambda file, _: to_text(file.read(size) or b""))


def last_text(disk: Disk, path: str, size: int = EXCERPT) -> str:
    return disk.stream(path, lambda file, entry: tail_of(file, entry.size, size))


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
