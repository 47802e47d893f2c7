"""What a logger puts before a message: the time, the level, and whatever stands between them."""

import re

from handoff_gui.core.basics.lazy import lazy_pattern

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DATE = (
    rf"{_WEEKDAY}(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|20\d{{6}}|\d{{4}}年\d\d?月\d\d?日"
    rf"|\d\d?[-/ ]{_MONTH}[-/ ]\d{{2,4}}|{_MONTH} +\d\d?(?:,? \d{{4}})?)"
)
_ZONE = r"(?: ?(?:Z|[+-]\d\d:?\d\d|(?-i:UTC|GMT|[A-Z]{1,2}[SDE]T))\b)?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,:]\d+)?)?(?: ?[ap]m\b)?{_ZONE}"
TIME = rf"(?:{_DATE}(?:T|[ ,_:-]{{1,3}}){_CLOCK}(?: 20\d\d\b(?=[:\]]| [A-Z]))?|{_CLOCK})"
"""To be compiled with `re.IGNORECASE`."""

_CALM = "TRACE|DEBUG|DBG|VERBOSE|INFO|INF|INFORMATION|NOTICE|WARN|WARNING|WRN"
_GRAVE = "ERROR|ERR|SEVERE|FATAL|FTL|CRITICAL|CRIT|FAIL|PANIC"
_WORD = f"(?:{_CALM}|{_GRAVE})"
# "Error reading a.csv" is a sentence, and in "ERROR 1062 (23000):" the word says what the number is.
_LEVEL = (
    rf"(?:[\[<(] ?(?:\w+:)?{_WORD} *[\]>)]|{_WORD}(?=[:|\]\t]|  | - )|(?-i:{_WORD})(?= ))"
    r"(?!:? +-?\d+(?:[,:.]? *$|[,:]| \(| at ))"
)
_SOURCE = r"(?:\[[^\]]{1,60}\]|[\w.$/]{1,80}(?= - |\|)|\d+(?= ))"  # a thread, a logger or a process
_BREAK = r"(?:[\s|:,\]]|-+(?=\s))*"
_PREFIX = lazy_pattern(
    rf"(?:\[?(?:{TIME}|{_DATE}(?=\]| +\[?{_WORD}\b))(?=[\s|:,\]]){_BREAK})?"
    rf"(?:(?:{_SOURCE}{_BREAK}){{0,3}}?(?P<level>{_LEVEL}){_BREAK}(?:\d+ --- )?)?"
    rf"(?:\[?{TIME}(?=[\s|:,\]]){_BREAK})?",
    re.IGNORECASE,
)
_FIELD = lazy_pattern(  # as structured logs name them
    r"""(?<![^\s{,])"?(?:@?timestamp|time|ts|(?P<names_level>level|lvl|severity))(?:=|": ?)"""
    r"""(?P<value>"[^"]*"|[^\s,}]+),? ?""",
    re.IGNORECASE,
)
_IS_CALM = lazy_pattern(rf"\b(?:{_CALM})\b", re.IGNORECASE)


def split_level(line: str) -> tuple[str, str]:
    """A line's level, if it has one, and its message."""
    prefix = _PREFIX.match(line)
    assert prefix  # every part of it is optional
    level, message = prefix["level"] or "", line[prefix.end() :]
    if named := next((field["value"] for field in _FIELD.finditer(message) if field["names_level"]), ""):
        level, message = level or named, _FIELD.sub("", message)
    return level, message.strip()


def is_calm(level: str) -> bool:
    return _IS_CALM.search(level) is not None


def message_of(line: str) -> str:
    return split_level(line)[1] or line
