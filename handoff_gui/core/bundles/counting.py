"""Count a payload's records, where its format leaves no doubt about what one is."""

import csv
import io
import json
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from handoff_gui.core.files.entry import Entry
from handoff_gui.core.site.appended_times import without_appended_time
from handoff_gui.core.site.site import Site

_FORMATS = {".csv": "csv", ".tsv": "csv", ".psv": "csv", ".txt": "lines", ".jsonl": "lines", ".ndjson": "lines"}
_NEVER_A_HEADER = (".jsonl", ".ndjson")
_LONGEST_LINE = 16 << 20
_LONGEST_TRAILER = 4096
_ENDS = 5


class Tally(Struct):
    totals: tuple[int, ...] = ()
    """With any header and trailer. Two if some rows have only empty cells, and none if it is not valid CSV."""
    first: list[str] = []
    """Its first few lines that are not blank."""
    last: str = ""


def _extension(name: str) -> str:
    return os.path.splitext(without_appended_time(name))[1].lower()


def _layout(site: Site, name: str) -> str | None:
    rules = site.settings.records
    if rules.format != "by-extension":
        return rules.format
    return _FORMATS.get(_extension(name), "lines" if rules.trailer else None)


def can_count(site: Site, name: str) -> bool:
    return _layout(site, name) in ("csv", "lines")


def has_trailer(site: Site, name: str) -> bool:
    return bool(site.settings.records.trailer) and can_count(site, name)


def extra_lines(site: Site, name: str) -> list[int]:
    """How many lines a sender could rightly leave out of its count, likeliest first."""
    rules = site.settings.records
    if rules.extra_lines is not None:
        return [rules.extra_lines]
    if rules.trailer:
        return [2, 1, 0]
    if _extension(name) in _NEVER_A_HEADER:
        return [0]
    return [1, 0] if _layout(site, name) == "csv" else [0, 1]


def tally(site: Site, path: str) -> Tally | None:
    """None if it is not text with one record to a line or row."""
    if not can_count(site, path):
        return None

    def consume(file: io.FileIO, _: Entry) -> Tally | None:
        buffered, found = io.BufferedReader(file), Tally()
        with io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]), "replace", newline="") as text:
            sample = text.read(4096)
            text.seek(0)
            if "\0" in sample.strip("\0") and _extension(path) not in _FORMATS:
                return None
            lines = _lines(text, found)
            try:
                is_csv = _layout(site, path) == "csv"
                found.totals = _count_rows(lines, sample) if is_csv else (sum(not _is_blank(line) for line in lines),)
            except csv.Error:
                with suppress(csv.Error):
                    deque(lines, 0)  # its last line still tells whether the trailer is there
            return found

    return site.disk.stream(path, consume)


def count_records(site: Site, path: str) -> tuple[int, ...]:
    """The counts that a sender could rightly state, likeliest first; none if the count cannot be checked."""
    found = tally(site, path)
    totals = found.totals if found else ()
    return tuple({max(total - lines, 0): None for total in totals for lines in extra_lines(site, path)})


def trailer_count(pattern: str, line: str) -> int | None:
    """The count in a line of the form that the settings describe."""

    def translate(part: str) -> str:
        if count := re.fullmatch(r"\{count(?::(\d+))?\}", part):
            return f"([ 0-9]{{{min(int(count[1]), 100)}}})" if count[1] else " *([0-9]{1,30})(?![0-9]) *"
        return ".*?" if part == "*" else re.escape(part)

    form = "".join(map(translate, re.split(r"(\{count(?::\d+)?\}|\*)", pattern)))
    found = re.fullmatch(form + r"\s*", line) if len(line) <= _LONGEST_TRAILER else None
    return int(found[1]) if found and found[1].strip().isdigit() else None


def _is_blank(line: str) -> bool:
    return line.isspace() or line[0] == "\x1a"


def _lines(text: io.TextIOWrapper, found: Tally) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise csv.Error("a line is too long to be a record")
        if line[0].isalnum() or line.strip(' \t\r\n\x1a,;|"'):
            found.last = line
            if len(found.first) < _ENDS and not line.startswith("sep="):
                found.first.append(line[:_LONGEST_TRAILER].strip())
        yield line
    found.last = found.last.rstrip("\r\n\x1a")


def _count_rows(lines: Iterator[str], sample: str) -> tuple[int, ...]:
    """Without and with the rows of empty cells, which are padding to one sender and records to another."""
    separator = max(",;\t|", key=(sample.partition("\n")[0] + sample[:1]).count)
    rows = csv.reader(lines, delimiter=separator, strict=True)
    filled = empty = 0
    for row in rows:
        if row and not row[0].startswith(("sep=", "\x1a")):
            if any(cell.strip() for cell in row):
                filled += 1
            elif len(row) > 1 or not row[0]:
                empty += 1
    return (filled, filled + empty) if empty else (filled,)
