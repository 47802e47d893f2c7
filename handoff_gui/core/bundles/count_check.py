"""Compare a payload's records with the count that its sender stated, beside it or in its trailer."""

import re

from handoff_gui.core.basics.lazy import lazy_pattern
from handoff_gui.core.codes import Code
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Site

from .count_habits import Habits, kind_of, left_out
from .counting import Tally, extra_lines, tally, trailer_count
from .item import Fault

TRAILER = "its trailer"
_USUAL_EXTRA_LINES = 5
_TOTAL = lazy_pattern(r"\W*(?:grand |sub)?(?:totals?|sum|summe|gesamt|trailer|trl|count|end|eof|合計)\b", re.IGNORECASE)


def check_counts(site: Site, path: str, stated: dict[str, int], with_trailer: bool) -> tuple[Fault | None, list[str]]:
    """`stated` is by source. Returns the sources that agree too, and none if the records cannot be counted."""
    if not (found := tally(site, path)):
        return None, []
    if with_trailer:
        pattern = site.settings.records.trailer
        if (count := trailer_count(pattern, found.last)) is None:
            ending = f"its last line, {_quoted(found.last)}, is not" if found.last else "it is empty, and so lacks"
            return Fault(Code.COUNT_MISMATCH, f"{ending} the trailer {pattern}"), []
        stated = stated | {TRAILER: count}
    if not found.totals:
        return None, []
    for source, count in stated.items():
        if evidence := _difference(site, path, found, source, count):
            return Fault(Code.COUNT_MISMATCH, evidence), []
    return None, list(stated)


def _difference(site: Site, path: str, found: Tally, source: str, count: int) -> str:
    choices, total, lines = extra_lines(site, path), found.totals[0], left_out(site, path, found, count)
    habits, kind = site.kept(Habits), kind_of(found, source == TRAILER)
    # Only a count that leaves out less than it might can hide a missing record.
    usual = habits.usual(kind) if len(choices) > 1 and count and lines != max(choices) else None
    if lines is not None and (usual is None or lines >= usual):
        if count and site.paths.stage_of(path) is Stage.PROCESSING:
            habits.note(kind, lines)
        return ""
    has = max(total - (choices[0] if usual is None else usual), 0)
    evidence = f"it has {has:,} records, but {source} says {count:,}"
    if lines is not None:
        return (
            f"{evidence} (in earlier deliveries the count left out {_lines(usual or 0)}; `extra_lines` overrules that)"
        )
    if 0 < has - count <= _USUAL_EXTRA_LINES:
        suspects = " and ".join(_no_records(found, has_trailer=bool(site.settings.records.trailer)))
        advice = f"set `extra_lines = {total - count}`"
        return f"{evidence} ({suspects}: if so, {advice})" if suspects else f"{evidence} (for title lines, {advice})"
    return evidence


def _no_records(found: Tally, has_trailer: bool) -> list[str]:
    def cells(line: str) -> int:
        return sum(bool(cell.strip('" ')) for cell in re.split(r"[,;\t|]", line))

    width = max((cells(line) for line in found.first if line != found.last.strip()), default=0)
    suspects = []
    if found.first and cells(found.first[0]) < width:
        suspects.append(f"its first line, {_quoted(found.first[0])}, may be a title")
    if not has_trailer and (_TOTAL.match(found.last) or cells(found.last) < width):
        suspects.append(f"its last line, {_quoted(found.last)}, may be a total")
    return suspects


def _lines(number: int) -> str:
    return "1 line" if number == 1 else f"{number} lines"


def _quoted(line: str) -> str:
    return '"' + "".join(each if each.isprintable() else " " for each in line[:40]) + "…" * (len(line) > 40) + '"'
