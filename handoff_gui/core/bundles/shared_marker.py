"""The files that one marker stands for, as `a.done` does for `a.csv` and `a.xml`."""

import re

from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.site.appended_times import without_appended_time
from handoff_gui.core.site.conventions import Conventions
from handoff_gui.core.site.site import Site

from .checksums import folded
from .item import Item

# Its six characters are random. A word or a number, as in `.env.sample`, is an ordinary dot file's ending.
_RSYNC_TEMP = re.compile(r"\.(.+)\.(?!(?:[A-Z]?[a-z]*|[A-Z]+)\d*$)[A-Za-z0-9]{6}")


def is_rsync_temp(name: str) -> bool:
    return _RSYNC_TEMP.fullmatch(name) is not None


def name_to_come(conventions: Conventions, temp: str) -> str:
    """The name that a temp file will have once it is whole."""
    if conventions.has_temp_ending(temp):
        return temp.rpartition(".")[0].removeprefix(".")
    found = _RSYNC_TEMP.fullmatch(temp)
    return found[1] if found else "" if temp.endswith((".crc", ".swp")) else temp.removeprefix(".")


def is_sibling(site: Site, part: Entry) -> bool:
    """Whether a companion is a further payload under the same marker."""
    return not (site.conventions.is_about(part.name) or site.conventions.marked_name(part))


def own_files(site: Site, item: Item) -> dict[str, str]:
    """By their folded names, the names of a bundle's further payloads, and "" for the first."""
    siblings = [part.name for part in item.companions if is_sibling(site, part)]
    spellings = {folded(each): name for name in siblings for each in (without_appended_time(name), name)}
    return spellings | {folded(item.arrival_name): ""}


def named_after(part: Entry) -> str:
    """The folded name of the file or stem that a checksum or control file is for."""
    return folded(without_appended_time(part.name).rpartition(".")[0])


def marked_stem(site: Site, item: Item) -> str:
    """The folded stem, if the marker is named after that and not after the whole name."""
    if not item.marker or item.is_folder:
        return ""
    stem = folded(item.arrival_name.rpartition(".")[0])
    names = (site.conventions.marked_name(item.marker, each) for each in ("", without_appended_time(item.marker.name)))
    return stem if any(marked and folded(marked[0]) == stem for marked in names) else ""


def belongs_under(site: Site, stem: str, name: str) -> bool:
    """Whether a file of that name would be a payload under the marker of `stem`. Any other is a separate delivery."""
    if not stem or folded(name.rpartition(".")[0]) != stem:
        return False
    return is_sibling(site, Entry("", name, Kind.FILE, 0)) and not site.conventions.misreading(name)
