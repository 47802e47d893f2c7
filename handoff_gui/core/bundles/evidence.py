"""Gather all that is said of a payload: by its marker, its checksum and control files, and a batch's list."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from handoff_gui.core.errors import Unreadable
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.files.json_files import to_text
from handoff_gui.core.site.appended_times import without_appended_time
from handoff_gui.core.site.conventions import CHECKSUMS, CONTROL_FILES
from handoff_gui.core.site.site import Site

from .checksum_lists import LIST_LIMIT, checksum_ending, listed_by_file, read_list
from .checksums import DIGITS, Sum, base_name, folded, parse_sums
from .item import Item
from .manifest import Manifest, parse_control_file, stating
from .shared_marker import belongs_under, marked_stem, named_after, own_files

MANIFEST = "its manifest"


class Statement(NamedTuple):
    source: str
    says: Manifest
    is_older: bool = False
    """It is a list from before the payload's last write."""


class Evidence(Struct):
    about: dict[str, list[Statement]] = {}
    """By a member's path or a further payload's name. The payload itself is under "". A file may be absent."""
    unread: list[str] = []

    def add(self, name: str, statement: Statement) -> None:
        self.about.setdefault(name, []).append(statement)

    def add_sums(self, source: str, lines: Iterable[Sum], is_older: bool = False) -> None:
        for line in lines:
            self.add(line.name, Statement(source, stating([line]), is_older))


def is_control_file(name: str) -> bool:
    return without_appended_time(name).lower().endswith(CONTROL_FILES)


def gather_evidence(site: Site, item: Item) -> Evidence:
    """It reads no payload. Raises `Unreadable` for a checksum file that holds no checksum."""
    found, manifest, own = Evidence(), item.manifest, own_files(site, item)
    found.add("", Statement(MANIFEST, manifest))
    found.unread += [f"{item.marker.name}: {field}" for field in manifest.unread if item.marker]
    for member in () if item.is_folder else manifest.files or ():
        if (name := _file_named(site, item, member.file_name or "", own)) is not None:
            found.add(name, Statement(MANIFEST, replace(member, file_name=None)))
        else:
            found.unread.append(f"{MANIFEST} also lists {member.file_name}")
    listed = listed_by_file(site, item)
    for each in listed.values():
        found.add_sums(each.source.name, _within(site, item, each.sums, own), each.is_older)
    for part in (part for part in item.companions if part.kind is Kind.FILE):
        if (ending := checksum_ending(part.name)) and own.get(named_after(part), "") not in listed:
            found.add_sums("its checksum file", _read_checksums(site, item, part, CHECKSUMS[ending], own))
        elif is_control_file(part.name):
            _add_control_file(site, item, found, part, own)
    for batch in (read_list(site, entry) for entry in item.lists):
        found.unread += [batch.unread] * bool(batch.unread)
        for name in () if item.is_folder else (name for name, key in own.items() if key not in listed):
            if (path := batch.in_folders.get(name)) and not batch.about(name):
                found.unread.append(f"{batch.entry.name}: it lists {path}, but {base_name(path)} is in no such folder")
    return found


def _file_named(site: Site, item: Item, path: str, own: dict[str, str]) -> str | None:
    """Its name in `Evidence`, if it is of this bundle, whether or not it has come."""
    name = base_name(path)
    if folded(name) in own:
        return own[folded(name)]
    return name if belongs_under(site, marked_stem(site, item), name) else None


def _within(site: Site, item: Item, lines: Iterable[Sum], own: dict[str, str]) -> list[Sum]:
    """The lines that are about this bundle, under the names that `Evidence` uses."""
    if item.is_folder:
        prefix = re.compile(rf"(?:.*?/)??{re.escape(item.arrival_name)}/", re.IGNORECASE)
        lines = list(lines)
        if not all(prefix.match(line.name) for line in lines):
            return lines
        return [line._replace(name=prefix.sub("", line.name, 1)) for line in lines]
    return [line._replace(name=name) for line in lines if (name := _file_named(site, item, line.name, own)) is not None]


def _read_checksums(site: Site, item: Item, part: Entry, algorithm: str, own: dict[str, str]) -> list[Sum]:
    data = site.disk.read(part.path, LIST_LIMIT)
    lines = parse_sums(data, algorithm).lines
    subject = own.get(named_after(part), "")
    if found := _within(site, item, lines, own):
        return found
    if len({line.name for line in lines}) > 1:
        raise Unreadable(f"{part.name} lists other files, but not this one")
    if lines:  # made under a temp name, or from a pipe
        return [line._replace(name=subject) for line in lines]
    if digest := re.search(rf"\b[0-9a-f]{{{DIGITS[algorithm]}}}\b", to_text(data).lower()):
        return [Sum(algorithm, digest[0], subject)]
    raise Unreadable(f"{part.name} holds no {algorithm} checksum")


def _add_control_file(site: Site, item: Item, found: Evidence, part: Entry, own: dict[str, str]) -> None:
    """Such an ending has other uses too, so what we cannot read is no fault."""
    try:
        says = parse_control_file(site.disk.read(part.path), ".cnt" in part.name.lower())
    except Unreadable as error:
        found.unread.append(f"{part.name}: {error.cause}")
        return
    found.unread += [f"{part.name}: {field}" for field in says.unread]
    for each in says.files or (says,):
        subject = "" if len(own) == 1 else own.get(named_after(part))
        name = _file_named(site, item, each.file_name, own) if each.file_name else subject
        if name is None:
            found.unread.append(f"{part.name}: it is about {each.file_name or 'one of several files'}")
        else:
            found.add(name, Statement(part.name, replace(each, file_name=None)))
