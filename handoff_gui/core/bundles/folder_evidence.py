"""What a folder bundle says of itself: BagIt (RFC 8493), and the checksum files among its members."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from handoff_gui.core.basics.lazy import lazy_pattern
from handoff_gui.core.codes import Code
from handoff_gui.core.files.entry import Entry, join, parent
from handoff_gui.core.files.json_files import to_text
from handoff_gui.core.site.site import Site

from .checksum_lists import LIST_LIMIT, checksum_ending, parse_list
from .checksums import base_name, folded
from .evidence import Evidence
from .item import Fault
from .shared_marker import is_rsync_temp

Members = Mapping[str, Entry]
"""A folder's files, by their paths in it."""

_BAG_LIST = lazy_pattern(r"(tag)?manifest-[\w-]+\.txt", re.IGNORECASE)


def is_bag(members: Members) -> bool:
    return "bagit.txt" in members


def inner_lists(site: Site, members: Members) -> list[str]:
    if is_bag(members):  # checksum files under data/ are its payload
        return [path for path in members if _BAG_LIST.fullmatch(path)]
    is_list = site.conventions.is_checksum_list
    return [
        path
        for path, entry in members.items()
        if (_BAG_LIST.fullmatch(path) or is_list(entry.name) or checksum_ending(entry.name))
        and not site.conventions.is_clutter(entry.name)
    ]


def unfinished_bag(members: Members) -> Fault | None:
    """A copy brings `bagit.txt` before the manifest that every bag must have."""
    lists = (entry for path, entry in members.items() if (found := _BAG_LIST.fullmatch(path)) and not found[1])
    if is_bag(members) and not any(entry.size for entry in lists):
        return Fault(Code.ABANDONED_TEMP, "it is a BagIt bag whose manifest has not come")
    return None


def unfinished_rsync(site: Site, members: Members, listed: set[str]) -> Fault | None:
    """`listed` are the paths in the folder's manifest, in lower case."""
    for path, entry in members.items():
        if is_rsync_temp(entry.name) and path.lower() not in listed and not site.conventions.is_clutter(entry.name):
            return Fault(Code.ABANDONED_TEMP, f"it holds an unfinished file, {path}")
    return None


def add_inner_lists(site: Site, members: Members, found: Evidence) -> None:
    present = {folded(path) for path in members}
    for path in inner_lists(site, members):
        lines, unread = parse_list(members[path], site.disk.read(members[path].path, LIST_LIMIT))
        found.unread += [unread] * bool(unread)
        for line in lines:
            name = join(parent(path), line.name)
            decoded = re.sub(r"%(0[AaDd]|25)", lambda escape: unquote(escape[0]), name)
            # A list that was made from outside the folder has more in its paths.
            others = () if is_bag(members) else (name.partition("/")[2], join(parent(path), base_name(name)))
            name = next((each for each in (name, decoded, *others) if folded(each) in present), name)
            if name != path and (folded(name) in present or not site.conventions.is_clutter(base_name(name))):
                found.add_sums(path, [line._replace(name=name)])


def needs_a_hash(site: Site, members: Members) -> list[str]:
    """The members that must each have one before the folder is known to be whole."""
    lists = set(inner_lists(site, members))
    return [
        path
        for path, entry in members.items()
        if (path.startswith("data/") if is_bag(members) else path not in lists)
        and not site.conventions.is_clutter(entry.name)
    ]


def bag_fault(site: Site, members: Members, unlisted: list[str], is_understood: bool) -> Fault | None:
    if not is_bag(members):
        return None
    if unlisted and is_understood:
        return Fault(Code.SIZE_MISMATCH, f"it holds {unlisted[0]}, which its manifest does not list")
    info = to_text(site.disk.read(members["bag-info.txt"].path)) if "bag-info.txt" in members else ""
    sizes = [entry.size for path, entry in members.items() if path.startswith("data/")]
    oxum = re.search(r"(?im)^Payload-Oxum:\s*(\d{1,19})\.(\d{1,19})\s*$", info)
    if oxum and (sum(sizes) < int(oxum[1]) or len(sizes) < int(oxum[2])):  # more may be a viewer's clutter
        has = f"{sum(sizes):,} bytes in {len(sizes):,} files"
        return Fault(Code.SIZE_MISMATCH, f"it has {has}, but bag-info.txt says {int(oxum[1]):,} in {int(oxum[2]):,}")
    return None
