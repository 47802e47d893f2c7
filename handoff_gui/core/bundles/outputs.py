"""What a handler leaves beside its payload.

A worker's folder holds one bundle at a time. While that bundle's run note is there, all else is its output.
"""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.errors import Denied, InUse, Missing, NameTaken, Unreadable
from handoff_gui.core.files.entry import Entry, Kind, join
from handoff_gui.core.files.json_files import decode
from handoff_gui.core.site.conventions import (
    LONGEST_NOTED_NAME,
    OUTPUT,
    RETIRED_LEASE,
    RUN_NOTE,
    WORKER_LEASE,
)
from handoff_gui.core.site.paths import Stage, is_our_name, run_of
from handoff_gui.core.site.site import Site

from .item import Item, RunNote


def read_run_note(site: Site, entry: Entry) -> RunNote | None:
    try:
        return decode(site.disk.read(entry.path), RunNote)
    except (Denied, InUse, Unreadable):
        return None


def outputs_among(site: Site, entries: Iterable[Entry], name: str, parts: Iterable[str]) -> list[Entry]:
    own = {name, name + RUN_NOTE, name + OUTPUT, WORKER_LEASE, RETIRED_LEASE, *parts}
    return [
        entry
        for entry in entries
        if not (entry.name in own or site.conventions.is_clutter(entry.name) or is_our_name(entry.name))
    ]


def without_outputs(site: Site, entries: list[Entry]) -> list[Entry]:
    """A listing of a folder in `processing/`, with only what may be a bundle, a lease or a folder of ours."""
    notes = [entry for entry in entries if entry.name.endswith(RUN_NOTE) and run_of(entry.path)]
    if not notes:
        return entries
    first = min(notes, key=lambda note: note.changed)  # a later one was unpacked
    name, note = first.name.removesuffix(RUN_NOTE), None
    with suppress(Missing):
        note = read_run_note(site, first)
    outputs = set(outputs_among(site, entries, name, note.parts if note else [site.conventions.marker_for(name)]))
    return [entry for entry in entries if entry not in outputs]


def gather(site: Site, item: Item) -> Item:
    """For a claim that is about to move: its outputs, which are no longer such once its note has left."""
    note = item.companion(RUN_NOTE)
    if not (note and run_of(note.path) and site.paths.stage_of(note.path) is Stage.PROCESSING):
        return item
    entries = site.disk.list(note.folder, details=False)
    if not any(entry.name == note.name for entry in entries):
        return item
    outputs = outputs_among(site, entries, item.name, [part.name for part in item.parts])
    return with_outputs(site, item, note.folder, outputs)


def with_outputs(site: Site, item: Item, folder: str, outputs: list[Entry]) -> Item:
    """Move the outputs into one folder, which is a companion of the item from then on."""
    disk = site.disk
    outputs = [entry for entry in outputs if not (entry.kind is Kind.FOLDER and disk.remove_folder(entry.path))]
    if not outputs:
        return item
    is_short = len(item.name.encode(errors="replace")) <= LONGEST_NOTED_NAME
    kept = Entry(folder, (item.name if is_short else "long-name") + OUTPUT, Kind.FOLDER)
    disk.make_folder(kept.path)
    for entry in outputs:
        with suppress(Missing):
            try:
                disk.move(entry.path, join(kept.path, entry.name))
            except NameTaken:  # by an earlier attempt's
                disk.move(entry.path, join(kept.path, f"{unique_token()}/{entry.name}"), parents=True)
    return replace(item, companions=(*(part for part in item.companions if part.path != kept.path), kept))
