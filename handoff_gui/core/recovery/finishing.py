"""Where a claimed bundle ends: the archive or `error/`."""

from datetime import datetime

from handoff_gui.core.bundles.item import Failure, Item
from handoff_gui.core.bundles.moving import put_away
from handoff_gui.core.bundles.reservations import sender_of
from handoff_gui.core.bundles.unique_folders import UniqueFolder
from handoff_gui.core.codes import Code
from handoff_gui.core.errors import BadName, NameTaken
from handoff_gui.core.files.entry import join
from handoff_gui.core.files.json_files import encode, write_time
from handoff_gui.core.ledger.base import Record
from handoff_gui.core.site.conventions import FAILURE_NOTE
from handoff_gui.core.site.paths import Stage, from_run, new_action_name
from handoff_gui.core.site.site import Site


class Finisher:
    """A claim of ours keeps its path, which is unique, in every later stage. Other items go under `action_id`."""

    def __init__(self, site: Site, action_id: str = "", checked: bool = True) -> None:
        self.site = site
        self._checked = checked
        self._places = UniqueFolder(site, action_id)

    def _below(self, item: Item) -> str:
        if item.run:
            return from_run(item.folder)
        return self._places.place([item.name, *(part.name for part in item.parts)], sender_of(self.site, item))

    def archive(self, item: Item) -> str:
        day = f"{datetime.fromtimestamp(self.site.clock.now()):%Y-%m-%d}"
        folder = f"{self.site.folder(Stage.ARCHIVE)}/{day}/{self._below(item)}"
        return put_away(self.site, item, folder, self._checked)

    def park(self, item: Item) -> str:
        """For a claim that is in doubt: out of its worker's folder, so that a person can decide while that goes on."""
        folder = join(self.site.folder(Stage.PROCESSING), new_action_name("stopped"))
        return put_away(self.site, item, join(folder, sender_of(self.site, item)), self._checked)

    def fail(self, item: Item, failure: Failure) -> str:
        folder = join(self.site.folder(Stage.ERROR), self._below(item))
        disk, note = self.site.disk, join(folder, item.name + FAILURE_NOTE)
        try:
            disk.create(note, encode(failure), parents=True)
        except NameTaken:  # left by a try that was cut off
            if not disk.read(note):
                disk.rewrite(note, encode(failure))
        except BadName:
            pass  # the name leaves no room for a note's ending; the ledger has the cause
        return put_away(self.site, item, folder, self._checked)


def conflict(site: Site, done: Record, digest: str | None) -> Failure | None:
    """The failure of a bundle whose key is done, if that was with other content."""
    if not (done.hash and digest) or done.hash == digest:
        return None
    return Failure(
        f"its key {done.key} is already done, with other content",
        f"Done at {done.at} from {done.claim}\nContent then: {done.hash}\nContent now:  {digest}",
        code=Code.KEY_CONFLICT,
        failed_at=write_time(site.clock.now()),
    )
