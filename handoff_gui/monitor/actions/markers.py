"""Give a payload a marker, in the style of the site's own."""

from collections import Counter

from msgspec.structs import replace

from handoff_gui.core.bundles.grouping import may_stand_for_a_payload
from handoff_gui.core.bundles.item import Item
from handoff_gui.core.bundles.moving import require_as_seen
from handoff_gui.core.files.entry import join, stem_of
from handoff_gui.core.senders.sources import FOLDER_MANIFEST

from .targets import Targets


def marker_path(targets: Targets, item: Item) -> str:
    """The settings' first style if they name one, or else the style of most markers in sight."""
    site = targets.site
    if item.is_folder:
        return join(item.path, FOLDER_MANIFEST)
    styles: Counter[tuple[str, str, bool]] = Counter()
    for other in list(targets.snapshot.by_path.values())[:200]:
        if other.payload and (marker := other.outer_marker):
            for name, is_stem in ((other.name, False), (stem_of(other.name), True)):
                prefix, found, suffix = marker.name.partition(name)
                if found:
                    styles[prefix, suffix, is_stem] += 1
                    break
    if site.settings.files.markers or not styles:
        return join(item.folder, site.conventions.marker_for(item.name))
    prefix, suffix, is_stem = styles.most_common(1)[0][0]
    is_stem = is_stem and may_stand_for_a_payload(stem_of(item.name)) and not targets.stem_twin(item)
    return join(item.folder, prefix + (stem_of(item.name) if is_stem else item.name) + suffix)


def with_marker(targets: Targets, item: Item) -> Item:
    """For a payload that a worker once took, and whose marker that worker deleted."""
    site = targets.site
    if item.marker or site.settings.files.complete_when != "marked":
        return item
    require_as_seen(site, item)
    site.disk.create(path := marker_path(targets, item), b"{}" if item.is_folder else b"")
    if item.written:
        site.disk.set_time(path, item.written)  # dated now, it would pass for tonight's delivery
    return replace(item, marker=site.disk.stat(path))
