"""Targets that are unique by construction, because a network mount may let a rename replace its target."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count

from handoff_gui.core.errors import Missing
from handoff_gui.core.files.entry import Entry, Kind, is_within, join
from handoff_gui.core.site.folder_names import is_date_path
from handoff_gui.core.site.paths import batch_name, is_our_name
from handoff_gui.core.site.site import Site

_NAMES_PER_FOLDER = 20_000


class UniqueFolder:
    """A folder that one process fills. It hands out no name twice: a repeat opens the next `batch~N` inside it."""

    def __init__(
        self, site: Site, base: str, reserved: Iterable[str] = (), numbers: Iterator[int] | None = None
    ) -> None:
        """Those with one base share their `numbers`."""
        self.site = site
        self.base = base
        self._folder = base
        self._numbers = numbers or count(2)
        self._used = set(reserved)
        self._made: list[str] = []
        self._lock = threading.RLock()

    def start_batch(self) -> None:
        with self._lock:
            self._folder, self._used = join(self.base, batch_name(next(self._numbers))), set()

    def leave(self, folder: str) -> None:
        """Place nothing more in this folder."""
        with self._lock:
            if is_within(folder, self._folder):
                self.start_batch()

    def forget_made(self) -> bool:
        """Someone may have removed the empty ones. Returns whether there were any."""
        with self._lock:
            made, self._made = self._made, []
            return bool(made)

    def place(self, names: Iterable[str], sender: str = "") -> str:
        """The folder in which all these names are free. It may not exist yet."""
        wanted = {join(sender, name).casefold() for name in names}
        with self._lock:
            if len(self._used) > _NAMES_PER_FOLDER or not wanted.isdisjoint(self._used):
                self.start_batch()
            self._used |= wanted
            return join(self._folder, sender)

    def unplace(self, folder: str, names: Iterable[str], sender: str = "") -> None:
        """Take back names that were never used."""
        with self._lock:
            if folder == join(self._folder, sender):
                self._used -= {join(sender, name).casefold() for name in names}

    def make(self, folder: str) -> None:
        """Make a folder from `place`, but never the base: a removed base must stay removed."""
        with self._lock:
            if folder == self.base or folder in self._made:
                return
            if self._folder not in (self.base, *self._made):  # a new batch: drop the earlier ones that are empty
                self._made = [made for made in reversed(self._made) if not self.site.disk.remove_folder(made)][::-1]
            path = self.base
            for name in folder[len(self.base) + 1 :].split("/"):
                path = f"{path}/{name}"
                if path not in self._made:
                    self.site.disk.make_folder(path)
                    self._made.append(path)


def is_holder(site: Site, entry: Entry) -> bool:
    """Whether an entry in a `UniqueFolder` may be a folder that it made."""
    folders = site.settings.folders
    is_sorting = folders.per_sender or bool(folders.plain) or is_date_path(entry.path)
    return entry.kind is Kind.FOLDER and (is_sorting or is_our_name(entry.name))


def remove_if_empty(site: Site, folder: str) -> bool:
    """Remove a folder that holds nothing but empty folders of ours."""
    if site.disk.remove_folder(folder):
        return True
    with suppress(Missing):
        for entry in site.disk.list(folder, details=False):
            if is_holder(site, entry):
                remove_if_empty(site, entry.path)
    return site.disk.remove_folder(folder)
