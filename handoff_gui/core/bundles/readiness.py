"""When a marker does not show that its payload is whole."""

from handoff_gui.core.codes import Code
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.site.conventions import CHECKSUMS, MARKER_SLACK
from handoff_gui.core.site.site import Site

from .counting import can_count
from .item import Fault, Item
from .manifest import Manifest


def last_write(entry: Entry) -> float:
    """A date that is later than the file's last change was given to it, and tells nothing."""
    return entry.modified if entry.modified <= entry.changed + MARKER_SLACK else 0.0


def is_early(marker: Entry, written: float) -> bool:
    return written - marker.modified > MARKER_SLACK


def early_marker(fault: Fault | None = None) -> Fault:
    proof = f"and {fault.evidence}" if fault else "and no hash or count shows that it is whole"
    return Fault(Code.EARLY_MARKER, f"it was written after its marker, {proof}")


def can_prove(site: Site, item: Item, listed: tuple[Manifest, ...] = ()) -> bool:
    """Whether reading the payload could show that it is whole. `listed` are a folder's members."""
    if item.is_folder:
        return bool(listed) and all(member.hash for member in listed)
    if item.manifest.hash or any(part.name.lower().endswith(tuple(CHECKSUMS)) for part in item.companions):
        return True
    return item.manifest.record_count is not None and can_count(site, item.name)


def unfinished_member(site: Site, folder: str, members: list[Entry], listed: set[str]) -> Fault | None:
    """`listed` are the paths in the folder's manifest, in lower case."""
    for member in members:
        path, conventions = member.path[len(folder) + 1 :], site.conventions
        is_temp = member.kind is Kind.FILE and conventions.has_temp_ending(member.name)
        if is_temp and path.lower() not in listed and not conventions.is_clutter(member.name):
            return Fault(Code.ABANDONED_TEMP, f"it holds an unfinished file, {path}")
    return None
