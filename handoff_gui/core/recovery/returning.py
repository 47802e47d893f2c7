"""Send a bundle back to `incoming/`, with nothing that its stay elsewhere has added."""

from contextlib import suppress

from msgspec.structs import replace

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.bundles.item import Item
from handoff_gui.core.bundles.moving import require_as_seen
from handoff_gui.core.bundles.outputs import gather
from handoff_gui.core.bundles.readiness import is_early
from handoff_gui.core.bundles.reservations import enter, home_of
from handoff_gui.core.errors import Denied, Missing
from handoff_gui.core.files.entry import Kind, join
from handoff_gui.core.site.conventions import OUTPUT, RUN_NOTE
from handoff_gui.core.site.site import Site


def send_back(site: Site, item: Item, was_taken: bool = False, checked: bool = True) -> str:
    """`was_taken` is a person's word that a write after the marker was an edit. Returns its new path."""
    home = home_of(site, item)
    if item.companion(RUN_NOTE) or item.companion(OUTPUT):
        if checked:
            require_as_seen(site, item)
        item = _without_traces(site, gather(site, item))
    enter(site, item, home, checked)
    if was_taken and item.marker and item.marker.kind is Kind.FILE and is_early(item.marker, item.written):
        folder = home if item.outer_marker else join(home, item.name)
        with suppress(Missing, Denied):  # it then waits for someone to vouch for it
            site.disk.set_time(join(folder, item.marker.name), item.written)
    return join(home, item.name)


def _without_traces(site: Site, item: Item) -> Item:
    output, note = item.companion(OUTPUT), item.companion(RUN_NOTE)
    if output:
        with suppress(Missing):
            site.disk.move(output.path, site.own_path(f"retired/{unique_token()}/{output.name}"), True, parents=True)
    if note:
        site.disk.remove(note.path)
    return replace(item, companions=tuple(part for part in item.companions if part not in (output, note)))
