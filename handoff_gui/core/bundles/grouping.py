"""Sort one folder's listing into bundles, temps, locks and subfolders, by names alone."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.site.conventions import (
    CHECKSUMS,
    COMPANIONS,
    FOLDER_MARKERS,
    OUR_COMPANIONS,
    OUTPUT,
    QUARANTINE_NOTE,
    REPORTS,
    RESERVATION,
    RUN_NOTE,
    Conventions,
)
from handoff_gui.core.site.paths import is_our_name

_EXTENSION = re.compile(r"\.[a-z]{1,4}$", re.IGNORECASE)


class Group(Struct, gc=False):
    name: str
    payload: Entry | None
    marker: Entry | None = None
    companions: tuple[Entry, ...] = ()
    temp: bool = False


class Grouped(Struct):
    groups: list[Group]
    locks: list[tuple[Entry, str]]
    """Each with the name that it locks."""
    folders: list[Entry]
    """Only a look inside tells whether one of these is a bundle."""


def group(entries: Iterable[Entry], conventions: Conventions, finished: bool = False) -> Grouped:
    """`finished` is for stages where nothing is being sent, so `a.log` beside `a.csv` can only be about it."""
    rest: dict[str, Entry] = {}
    pairs = [Group(payload.name, payload, marker) for payload, marker in exact_pairs(entries, conventions, rest)]
    return group_rest(rest, conventions, finished, pairs)


def exact_pairs(
    entries: Iterable[Entry], conventions: Conventions, rest: dict[str, Entry]
) -> Iterator[tuple[Entry, Entry]]:
    """Payloads with their markers, leaving all else in `rest`. Nearly every file of a large folder is one of these."""
    prefix, suffix, _ = conventions.markers[0]
    start, end, folder = len(prefix), -len(suffix) or None, Kind.FOLDER
    is_ignored = conventions.is_clutter if conventions.ignores_more else None
    for entry in entries:
        name = entry.name
        is_marker = name.endswith(suffix) and (not start or name.startswith(prefix))
        other = rest.pop(name[start:end] if is_marker else f"{prefix}{name}{suffix}", None)
        if other is None:
            rest[name] = entry
            continue
        payload, marker = (other, entry) if is_marker else (entry, other)
        if marker.kind is folder or payload.name.startswith(("._", "~$")):
            rest[name], rest[other.name] = entry, other
        elif not (is_ignored and is_ignored(payload.name)):
            yield payload, marker


def group_rest(rest: dict[str, Entry], conventions: Conventions, finished: bool, pairs: list[Group]) -> Grouped:
    """The groups begin with `pairs`, which may gain companions."""
    found = Grouped(pairs, [], [])
    if rest:
        _Leftovers(conventions, found, finished).sort(rest)
    return found


class _Leftovers:
    def __init__(self, conventions: Conventions, found: Grouped, finished: bool) -> None:
        self.conventions = conventions
        self.found = found
        self.finished = finished
        self.loose: dict[str, Group] = {}

    def sort(self, rest: dict[str, Entry]) -> None:
        markers, companions = [], []
        for name, entry in rest.items():
            lower = name.lower()
            if name + QUARANTINE_NOTE in rest and not self.conventions.marked_name(entry):
                self.loose[name] = Group(name, entry, temp=bool(self.conventions.is_temp(name)))
            elif lower.endswith(OUR_COMPANIONS):
                companions.append(entry)
            elif self.conventions.is_clutter(name):
                continue
            elif is_our_name(name) and entry.kind is Kind.FOLDER:
                self.found.folders.append(entry)
            elif (locked := self.conventions.locked_name(entry)) is not None:
                self.found.locks.append((entry, locked))
            elif self.conventions.is_temp(name):
                self.loose[name] = Group(name, entry, temp=True)
            elif marked := self.conventions.marked_name(entry):
                markers.append((entry, *marked))
            elif lower.endswith(COMPANIONS) and entry.kind is Kind.FILE and lower + RESERVATION not in rest:
                companions.append(entry)
            else:
                self.loose[name] = Group(name, entry)
        if markers:
            self._attach_markers(markers, companions)
        if companions:
            self._attach_companions(companions)
        for loose in self.loose.values():
            payload = loose.payload
            if payload and payload.kind is Kind.FOLDER and not (loose.marker or loose.temp or loose.companions):
                self.found.folders.append(payload)
            else:
                self.found.groups.append(loose)

    def _attach_markers(self, markers: list[tuple[Entry, str, bool]], companions: list[Entry]) -> None:
        marked_names = {name.lower() for _, name, _ in markers}
        for entry in [entry for entry in companions if entry.name.lower() in marked_names]:
            companions.remove(entry)  # with a marker of its own it is a payload
            self.loose[entry.name] = Group(entry.name, entry)
        payloads = [loose for loose in self.loose.values() if not loose.temp]
        by_name = {loose.name.lower(): loose for loose in payloads}
        unmatched = []
        for entry, name, sure in markers:
            owner = self.loose.get(name) or by_name.get(name.lower())
            if owner and not owner.marker:
                owner.marker, owner.temp = entry, False
            else:
                unmatched.append((entry, name, sure))
        by_stem = _by_stem([loose for loose in payloads if not loose.marker]) if unmatched else {}
        whole = {group.name.lower(): group for group in (*self.found.groups, *payloads) if group.marker}
        for entry, name, sure in unmatched:
            owners = by_stem.get(name.lower(), []) if may_stand_for_a_payload(name) else []
            if name.lower() in whole and sure:
                whole[name.lower()].companions += (entry,)
            elif sure and len(owners) == 1 and not owners[0].marker:
                owners[0].marker = entry
            elif sure and name not in self.loose:
                self.loose[name] = Group(name, None, entry)
            else:
                self.loose[entry.name] = Group(entry.name, entry)

    def _attach_companions(self, companions: list[Entry]) -> None:
        groups = [*self.found.groups, *self.loose.values()]
        exact = {group.name: group for group in groups}
        by_name = {group.name.lower(): group for group in groups}
        by_stem = _by_stem(groups)
        for entry in sorted(companions, key=lambda entry: len(entry.name)):
            ending = next(ending for ending in COMPANIONS if entry.name.lower().endswith(ending))
            name = entry.name[: -len(ending)]
            owner = exact.get(name) or by_name.get(name.lower())
            owners = by_stem.get(name.lower(), [])
            if not owner and len(owners) == 1 and (ending in CHECKSUMS or (self.finished and ending in REPORTS)):
                owner = owners[0]
            if owner:
                owner.companions += (entry,)
            elif ending in (RUN_NOTE, OUTPUT):  # a handler has removed the payload
                exact[name] = self.loose[name] = Group(name, None, None, (entry,))
            elif ending not in OUR_COMPANIONS:  # another note alone is what a crash leaves; it is harmless
                exact[entry.name] = self.loose[entry.name] = Group(entry.name, entry)


def may_stand_for_a_payload(stem: str) -> bool:
    """`a.csv.done` is never the marker of `a.csv.gz`."""
    return not _EXTENSION.search(stem)


def _by_stem(groups: list[Group]) -> dict[str, list[Group]]:
    by_stem: dict[str, list[Group]] = {}
    for group in groups:
        by_stem.setdefault(group.name.lower().rpartition(".")[0], []).append(group)
    return by_stem


def folder_marker(inside: Iterable[Entry], conventions: Conventions) -> Entry | None:
    """The file that makes a folder a bundle."""
    candidates = {entry.name.lower(): entry for entry in inside if len(entry.name) < 40}
    for name in FOLDER_MARKERS:
        if name in candidates and conventions.marker_for(name).lower() not in candidates:
            return candidates[name]
    return None
