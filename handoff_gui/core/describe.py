"""Turn a group of names into an item, by reading its marker and notes but not its payload."""

import unicodedata

from .conventions import FAILURE_NOTE, QUARANTINE_NOTE, REPORTS
from .disk import Disk
from .entry import Entry, Kind, join
from .errors import Denied, InUse, Unreadable
from .excerpts import last_text, telling_line
from .grouping import Group
from .item import Failure, Fault, Item, SetAside
from .manifest import PLAIN, Manifest, member_path, parse_manifest
from .records import decode
from .site import Stage


def describe(disk: Disk, stage: Stage, folder: str, group: Group) -> Item:
    """Raises `Missing` if a part has moved on since it was listed."""
    payload, marker, path = group.payload, group.marker, join(folder, group.name)
    size = payload.size if payload else 0
    touched = max(payload.changed if payload else 0.0, marker.changed if marker else 0.0)
    manifest, fault = read_manifest(disk, marker) if marker else (PLAIN, None)
    if payload and payload.kind is Kind.FOLDER:
        members = list(disk.walk(path))
        size = sum(member.size for member in members if member.kind is Kind.FILE and member != marker)
        touched = max([touched, *(member.changed for member in members)])
        fault = fault or _odd_entry(members) or _folder_fault(group.name, manifest)
    elif payload and payload.kind is not Kind.FILE:
        fault = _odd_entry([payload])
    elif payload and not fault:
        fault = file_fault(group.name, size, manifest)
    failure = set_aside = None
    if group.companions and stage in (Stage.ERROR, Stage.QUARANTINE):
        failure, set_aside = _read_notes(disk, group.companions)
    return Item(
        stage, path, folder, group.name, payload, marker, group.companions, group.temp,
        size, touched, manifest, fault, failure, set_aside,
    )  # fmt: skip


def read_manifest(disk: Disk, marker: Entry) -> tuple[Manifest, Fault | None]:
    if marker.kind is not Kind.FILE:
        return PLAIN, Fault("bad-manifest", f"its marker is a {marker.kind}, not a file")
    if marker.size == 0:
        return PLAIN, None
    try:
        return parse_manifest(disk.read(marker.path)), None
    except (Unreadable, Denied, InUse) as error:
        cause = str(error).removeprefix(f"Cannot read {disk.display(marker.path)}: ").rstrip(".")
        return PLAIN, Fault("bad-manifest", f"its manifest cannot be read: {cause}")


def same_name(one: str, other: str) -> bool:
    return one == other or unicodedata.normalize("NFC", one.lower()) == unicodedata.normalize("NFC", other.lower())


def file_fault(name: str, size: int, manifest: Manifest) -> Fault | None:
    if manifest.file_name and not same_name(manifest.file_name, name):
        return Fault("bad-manifest", f"its manifest names another file, {manifest.file_name}")
    if manifest.size is not None and size >= 0 and manifest.size != size:
        return Fault("size-mismatch", f"it has {size:,} bytes, but its manifest says {manifest.size:,}")
    return None


def members_listed(name: str, manifest: Manifest) -> tuple[Manifest, ...]:
    """What a folder's manifest says of the files inside. Another program's may describe just one."""
    if manifest.files is not None:
        return manifest.files
    return (manifest,) if manifest.file_name and not same_name(manifest.file_name, name) else ()


def _folder_fault(name: str, manifest: Manifest) -> Fault | None:
    try:
        for member in members_listed(name, manifest):
            member_path(member.file_name)
    except Unreadable as error:
        return Fault("bad-manifest", f"its manifest cannot be used: {error}")
    return None


def _odd_entry(entries: list[Entry]) -> Fault | None:
    odd = next((entry for entry in entries if entry.kind in (Kind.LINK, Kind.SPECIAL)), None)
    return Fault("not-a-file", f"{odd.name} is a {odd.kind}, which is never opened or followed") if odd else None


def _read_notes(disk: Disk, companions: tuple[Entry, ...]) -> tuple[Failure | None, SetAside | None]:
    ours = theirs = set_aside = None
    for companion in companions:
        try:
            if companion.name.endswith(FAILURE_NOTE):
                ours = decode(disk.read(companion.path), Failure)
            elif companion.name.endswith(QUARANTINE_NOTE):
                set_aside = decode(disk.read(companion.path), SetAside)
            elif companion.name.lower().endswith(REPORTS) and not theirs and (text := last_text(disk, companion.path)):
                theirs = Failure(telling_line(text), text)
        except (Unreadable, Denied, InUse):
            continue  # the item is still shown, with no cause
    return ours or theirs, set_aside
