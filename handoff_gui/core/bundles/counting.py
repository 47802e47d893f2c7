"""Count a payload's records, where its format leaves no doubt about what one is."""

import csv
import io
import json
import os
from collections.abc import Iterator

from handoff_gui.core.files.entry import Entry
from handoff_gui.core.site.site import Site

_FORMATS = {".csv": "csv", ".tsv": "csv", ".psv": "csv", ".txt": "lines", ".jsonl": "lines", ".ndjson": "lines"}
_NEVER_A_HEADER = (".jsonl", ".ndjson")
_LONGEST_LINE = 16 << 20


def _layout(site: Site, name: str) -> str | None:
    chosen = site.settings.records.format
    return _FORMATS.get(os.path.splitext(name)[1].lower()) if chosen == "by-extension" else chosen


def can_count(site: Site, name: str) -> bool:
    return _layout(site, name) in ("csv", "lines")


def count_records(site: Site, path: str) -> tuple[int, ...]:
    """The counts that a sender could rightly state, likeliest first; none if the count cannot be checked."""
    if not can_count(site, path):
        return ()
    rules, layout, extension = site.settings.records, _layout(site, path), os.path.splitext(path)[1].lower()

    def consume(file: io.FileIO, _: Entry) -> tuple[int, ...]:
        buffered = io.BufferedReader(file)
        with io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]), "replace", newline="") as text:
            try:
                return _count_rows(text) if layout == "csv" else (sum(not line.isspace() for line in _lines(text)),)
            except csv.Error:
                return ()

    if rules.extra_lines is not None:
        extra = [rules.extra_lines]
    elif extension in _NEVER_A_HEADER:
        extra = [0]
    else:
        extra = [1, 0] if layout == "csv" else [0, 1]
    return tuple({max(total - lines, 0): None for total in site.disk.stream(path, consume) for lines in extra})


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise csv.Error("a line is too long to be a record")
        yield line


def _count_rows(text: io.TextIOWrapper) -> tuple[int, int]:
    """Without and with the rows of empty cells, which are padding to one sender and records to another."""
    sample = text.read(4096)
    text.seek(0)
    separator = max(",;\t|", key=(sample.partition("\n")[0] + sample[:1]).count)
    rows = csv.reader(_lines(text), delimiter=separator, strict=True)
    filled = empty = 0
    for row in rows:
        if row and not row[0].startswith(("sep=", "\x1a")):
            if any(cell.strip() for cell in row):
                filled += 1
            elif len(row) > 1 or not row[0]:
                empty += 1
    return filled, filled + empty
