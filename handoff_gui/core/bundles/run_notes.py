"""A bundle's run note: written before its handler starts, and kept only if there is something to tell."""

from contextlib import suppress

from msgspec.structs import replace

from handoff_gui.core.errors import Denied, InUse, Missing, Unreadable
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.files.json_files import encode
from handoff_gui.core.site.conventions import RUN_NOTE, RUNNING_NOTE
from handoff_gui.core.site.site import Site

from .item import Item, RunNote
from .outputs import gather, outputs_among, with_outputs
from .readiness import last_write
from .verify import hash_file


def with_run_note(site: Site, item: Item) -> Item:
    parts = tuple(part.name for part in item.parts)
    note = RunNote(item.path, item.manifest.idempotency_key, parts, item.size, item.written)
    entry = Entry(item.folder, RUNNING_NOTE, Kind.FILE)
    site.disk.create(entry.path, encode(note), own=True)
    return replace(item, run_note=note, companions=(*item.companions, entry))


def without_run_note(site: Site, item: Item) -> Item:
    if entry := item.companion(RUN_NOTE):
        site.disk.remove(entry.path)
    return replace(item, run_note=None, companions=tuple(part for part in item.companions if part is not entry))


def as_left(site: Site, item: Item, digest: str | None) -> tuple[Item, list[Entry]]:
    """The bundle as its handler has left it, and the handler's outputs."""
    assert item.payload and item.run_note
    entries = site.disk.list(item.folder)
    found = {entry.name: entry for entry in entries}
    outputs = outputs_among(site, entries, item.name, item.run_note.parts)
    payload = found.get(item.name)
    if payload and all(part.name in found for part in item.parts) and not _has_changed(site, item, payload, digest):
        return item, outputs
    marker = (
        item.marker if (item.outer_marker or payload) and item.marker and site.disk.stat(item.marker.path) else None
    )
    fate = "removed" if not payload else "changed" if _has_changed(site, item, payload, digest) else ""
    left = replace(
        item,
        payload=payload,
        marker=marker,
        companions=tuple(part for part in item.companions if part.name in found),
        written=max((last_write(file) for file in _files(site, payload)), default=0.0),
        run_note=replace(item.run_note, payload=fate),
    )
    return left, outputs


def _files(site: Site, payload: Entry | None) -> list[Entry]:
    if payload and payload.kind is Kind.FOLDER:
        with suppress(Missing, Denied):
            return [entry for entry in site.disk.walk(payload.path) if entry.kind is Kind.FILE]
    return [payload] if payload and payload.kind is Kind.FILE else []


def _has_changed(site: Site, item: Item, now: Entry, digest: str | None) -> bool:
    assert item.payload
    if now.kind is not item.payload.kind:
        return True
    if now.kind is Kind.FOLDER:
        files = [file for file in _files(site, now) if not (item.marker and file.path == item.marker.path)]
        written = (last_write(file) for file in files if not site.conventions.is_clutter(file.name))
        return (sum(file.size for file in files), max(written, default=0.0)) != (item.size, item.written)
    if item.payload.is_same(now):
        return False
    with suppress(Missing, Denied, InUse, Unreadable):  # the look before the claim may have been an old one
        return not digest or hash_file(site, now.path)[1]["sha256"] != digest
    return True


def wrap_up(site: Site, item: Item, outputs: list[Entry]) -> Item:
    """Put the outputs away, and then remove the note, or complete it if it has something to tell."""
    item = with_outputs(site, item, item.folder, outputs) if outputs else item
    note = item.run_note
    if not (note and (note.payload or note.stopped)):
        return without_run_note(site, item)
    entry = Entry(item.folder, RUNNING_NOTE, Kind.FILE)
    try:
        site.disk.rewrite(entry.path, encode(note))  # it only ever grows
    except Missing:  # the handler has removed it
        site.disk.create(entry.path, encode(note), own=True)
    others = (part for part in item.companions if part.name != RUNNING_NOTE)
    return replace(gather(site, replace(item, companions=(*others, entry))), run_note=None)
