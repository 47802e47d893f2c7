"""A size, hash or count under the field names that other programs use."""

import re
from collections.abc import Iterator

from msgspec import Struct

from handoff_gui.core.basics.lazy import lazy_pattern
from handoff_gui.core.files.json_files import Fields

from .checksums import Sum, algorithm_named, read_digest

_UNITS = "(?:records?|recs?|rows?)"
_COUNTED = "(?:total|num|number|no|nb|n)(?:of)?{0}|(?:total|data)?{0}(?:count|cnt|total)?"
# Where a file gives several, as records and lines, the first of these decides.
_COUNTS = [lazy_pattern(form) for form in (_COUNTED.format(_UNITS), _COUNTED.format("lines?"), "count")]
_SIZES = [
    lazy_pattern("(?:file|total)?size(?:(?:in)?bytes)?|(?:file|total|num)?bytes|bytecount|(?:content|file)length")
]
_HASH = lazy_pattern(
    "(?:file|content)?(?:checksum|hash|digest)?(?P<algorithm>.*?)(?:checksum|sum|hash|digest|hex|value)?"
)
_HASH_WORD = lazy_pattern("checksum|hash|digest")
_ALGORITHM = lazy_pattern("(?:checksum|hash|digest)?(?:algorithm|algo|alg)|(?:checksum|hash|digest)(?:type|method)")
_HOLDER = lazy_pattern("file|payload|data|metadata|(?:checksum|hash|digest)(?:e?s)?")
_SOUNDS_LIKE_EVIDENCE = lazy_pattern(
    r"checksum|hash|digest|crc|md5|sha\d|size|bytes|(?<!ac)count(?!ry)|total|records|rows"
)
_PAIR = lazy_pattern(r"""(?:export |set )?["']?([^\W\d][\w .()-]{0,40}?)["']?\s*[=:\t]\s*(.*)""")
_SPACED_PAIR = lazy_pattern(r"([A-Za-z][\w -]{0,40}?) +(\d[\d,.]*|[0-9a-fA-F]{32,128})")
_DEEPEST = 5
_SEVERAL_ON_A_LINE = lazy_pattern(r"[;,|&\s]\s*(?=[A-Za-z_]+=)|[;,|]\s*(?=[A-Za-z][\w ]{1,30}:\s)")
_NUMBER = lazy_pattern(r"(\d{1,19})(?:\.00?)?|(\d{1,3}(?:[,' \xa0\u202f]\d{3})+|\d{1,3}(?:\.(?!000$)\d{3})+)", re.ASCII)


class Figures(Struct):
    size: int | None
    count: int | None
    sums: list[Sum]
    unread: list[str]
    """The fields that sound like evidence, but cannot be used."""


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def read_pairs(text: str) -> tuple[Fields, bool]:
    """The `name=value` and `name: value` pairs of a text, and whether it holds nothing else."""
    fields: Fields = {}
    is_all = True
    for line in map(str.strip, text.splitlines()):
        if not line or re.fullmatch(r"[#;].*|\[[\w ]+\]|---", line):
            continue
        for part in _SEVERAL_ON_A_LINE.split(line[:2000]):
            if not (pair := _PAIR.fullmatch(part.strip()) or _spaced_pair(part.strip())):
                is_all = False
                continue
            name, value = plain_name(pair[1]), pair[2].partition(" #")[0].strip(" \t\xa0\"';,")
            # A name that comes again with another value is about several files, and so about none.
            fields[name] = value if fields.get(name, value) == value else [fields[name], value]
    return fields, is_all


def _spaced_pair(text: str) -> re.Match[str] | None:
    """As `RECORD_COUNT 3`. With any other name it is only a note."""
    pair = _SPACED_PAIR.fullmatch(text)
    return pair if pair and _SOUNDS_LIKE_EVIDENCE.search(plain_name(pair[1])) else None


def whole_number(value: object) -> int | None:
    found = _NUMBER.fullmatch(re.sub(r"(?i)\s*(?:bytes|b|records|rows|lines)$", "", str(value).strip()))
    return int(re.sub(r"\D", "", found[1] or found[2])) if found else None


def figures_in(fields: Fields) -> Figures:
    left = {name: value for name, value in _flattened(fields) if value not in (None, "")}
    size, count, sums = _take_number(left, _SIZES), _take_number(left, _COUNTS), _take_sums(left)
    rest = (leaf for name, value in left.items() if name != "files" for leaf in _leaves(name, value))
    unread = [f"{name} = {str(value)[:40]}" for name, value in rest if _SOUNDS_LIKE_EVIDENCE.search(name)]
    return Figures(size, count, sums, unread[:5])


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    """A figure in some other object may be about anything, so it is named by its path, and not checked."""
    if isinstance(value, dict) and name.count(".") < _DEEPEST:
        for key, each in value.items():
            yield from _leaves(f"{name}.{plain_name(key)}", each)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _leaves(name, value[0])
    elif value not in (None, ""):
        yield name, value


def _flattened(fields: Fields) -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        name = plain_name(name)
        if isinstance(value, dict) and _HOLDER.fullmatch(name):
            inner = {plain_name(key): each for key, each in value.items()}
            is_hash = _HASH_WORD.match(name)
            renamed = {"value": "checksum", "type": "algorithm"} if is_hash else {}
            yield from ((renamed.get(key, key), each) for key, each in inner.items())
        else:
            yield name, value


def _take_number(left: Fields, forms: list[re.Pattern[str]]) -> int | None:
    for form in forms:
        numbers = {name: whole_number(value) for name, value in left.items() if form.fullmatch(name)}
        if len(values := set(numbers.values()) - {None}) == 1:
            for name in (name for name, number in numbers.items() if number is not None):
                del left[name]
            return values.pop()
    return None


def _take_sums(left: Fields) -> list[Sum]:
    label = next((str(left.pop(name)) for name in list(left) if _ALGORITHM.fullmatch(name)), "")
    sums = []
    for name, value in list(left.items()):
        form = _HASH.fullmatch(name)
        if not (form and isinstance(value, str) and (form["algorithm"] or _HASH_WORD.search(name))):
            continue
        spelled = form["algorithm"] or label
        algorithm = algorithm_named(spelled)
        if (algorithm or not spelled) and (found := read_digest(value, algorithm)):
            sums.append(found)
            del left[name]
    return sums


def names_an_algorithm(fields: Fields) -> bool:
    return any(_ALGORITHM.fullmatch(plain_name(name)) for name in fields)
