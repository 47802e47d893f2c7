"""Vouch for a payload that has no marker."""

import re
from functools import partial
from itertools import islice

from msgspec.structs import replace

from ...core.describe import read_manifest
from ...core.entering import reservation_path
from ...core.environment import unique_token
from ...core.errors import InUse
from ...core.excerpts import last_text
from ...core.item import Item
from ...core.manifest import Manifest
from ...core.moving import require_as_seen
from ...core.records import encode, write_time
from ...core.site import Stage
from ...core.verify import hash_file, verify
from ..words import duration, exact
from .markers import marker_path
from .plans import Context, Need, Step, refuse
from .selection import Selection

UNPROVEN = "Only its sender knows that it is complete. A worker will run it as it is."


def plan_vouch(selection: Selection) -> list[Step]:
    site, snapshot = selection.site, selection.snapshot

    def objection(item: Item) -> str:
        if item.stage is not Stage.INCOMING or not item.payload or item.temp:
            return "Only a payload in incoming, under its final name, can be vouched for."
        return "It has a marker." if item.marker else item.fault.evidence.capitalize() if item.fault else ""

    selection.refuse_leases()
    steps = []
    for index, item in enumerate(selection.items(objection)):
        age = snapshot.now - item.touched
        if age < snapshot.settings.waits.grace:
            steps.append(refuse(item, f"It is still being written: it changed {duration(age)} ago."))
            continue
        if not item.is_folder and site.disk.is_held_open(item.path):
            steps.append(refuse(item, "It is still being written: a program has it open."))
            continue
        staged = snapshot.by_path.get(reservation_path(item.folder, item.name))
        manifest = read_manifest(site.disk, staged.payload)[0] if staged and staged.payload else None
        fault = verify(site, replace(item, manifest=manifest), selection.progress).fault if manifest else None
        if fault:
            steps.append(refuse(item, f"Its sender left a manifest, and {fault.evidence}."))
            continue
        if index < 3:
            selection.exhibit += _exhibit(selection, item)
        proven = staged if manifest and manifest.hash else None
        run = partial(_mark, selection, item, proven)
        steps.append(Step(item.path, "give it a marker", run, item, "", () if proven else (UNPROVEN,), Need.REASON))
    return steps


def _exhibit(selection: Selection, item: Item) -> str:
    pattern = re.compile(re.sub(r"\d+", r"\\d+", re.escape(item.name)), re.IGNORECASE)
    earlier = islice((row for row in selection.archive_rows() if pattern.fullmatch(row.name) and row.size >= 0), 5)
    lines = [f"{item.name}: {item.size:,} bytes", "Earlier deliveries:"]
    lines += [f"  {row.size:>15,} bytes  {row.name}  {exact(row.arrived)}" for row in earlier] or [
        "  none in the archive"
    ]
    if not item.is_folder:
        lines += ["Last lines:", *last_text(selection.site.disk, item.path, 4096).splitlines()[-10:]]
    return "\n".join(lines).replace("\0", "␀") + "\n\n"


def _mark(selection: Selection, item: Item, staged: Item | None, context: Context) -> str:
    site, path = context.site, marker_path(selection, item)
    if staged:  # our own sender died between its two renames, and its manifest, with its key, is intact
        require_as_seen(site, staged)
        require_as_seen(site, item)
        site.disk.move(staged.path, path)
        return item.path
    content = b"{}"
    if not item.is_folder:
        if site.disk.is_held_open(item.path):
            raise InUse(f"{item.path} is still being written: a program has it open.")
        size, digests = hash_file(site, item.path)
        markers = [other.outer_marker for other in islice(selection.snapshot.by_path.values(), 200)]
        sizes = {marker.size for marker in markers if marker}
        content = (
            b""
            if sizes == {0}
            else encode(Manifest(item.name, size, digests["sha256"], None, write_time(site.clock.now())))
        )
    temp = site.records(f"copies/{unique_token()}.tmp")
    site.disk.create(temp, content, durable=True, parents=True)
    try:
        require_as_seen(site, item)
        site.disk.move(temp, path)
    finally:
        site.disk.remove(temp)
    return item.path
