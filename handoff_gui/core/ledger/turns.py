"""Tell a site from a copy of it, where both name the same keys in one database.

Before its first write, a process takes a turn: it makes a file in the site, and then records that file in the
database. Every path to the real folder shows the newest turn's file. Of a site and its copy only one can, so once
either has written, the other is refused. Signs of copying refuse the copy first, where the file system shows them.
"""

import os
import threading
from contextlib import suppress
from typing import Protocol

from msgspec import Struct

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.errors import BadInput, Denied, InUse, Missing, NameTaken
from handoff_gui.core.files.disk_reader import is_remote, real_path
from handoff_gui.core.files.entry import parent
from handoff_gui.core.site.site import Site

_FILES_KEPT = 100
_ABOUT = b"This file tells the site from a copy of it. Do not remove it.\r\n"
_COARSEST_TIME = 2.0


class OtherFolder(BadInput):
    """The keys in the database may be those of another folder."""


class Turn(Struct, frozen=True, rename="camel"):
    number: int
    token: str
    place: str
    """The path and the host that it was taken from."""
    folder_id: int
    """The file system's number for the folder of turns, which a rename keeps and a copy does not."""
    written: float
    disk_of: str = ""
    """The host, if the site was on one of its own disks."""


class TurnStore(Protocol):
    def newest_turn(self) -> Turn | None: ...

    def read_turns(self, first: int, last: int) -> list[Turn]:
        """Newest first."""

    def add_turn(self, turn: Turn) -> bool:
        """False if another has its number."""


class Turns:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.own = 0
        """The number of this process's turn, once it has one."""
        self._accepted: Turn | None = None
        self._taking = threading.Lock()

    def require_ours(self, store: TurnStore, newest: Turn | None) -> None:
        while newest and newest != self._accepted:
            if self._holds(newest):
                if not self._accepted and self._looks_copied(store, newest):
                    raise self._refusal("looks like a copy of the site that uses its ledger,", newest)
                self._accepted = newest
            elif (again := store.newest_turn()) == newest:
                raise self._refusal("shares its ledger with another folder, which has written to it:", newest)
            else:
                newest = again  # we were held up for so long that its file has been cleared away

    def take(self, store: TurnStore, by_force: bool = False) -> None:
        """`by_force` makes this folder the site, whichever was before."""
        with self._taking:
            while by_force or not self.own:
                newest = store.newest_turn()
                if not by_force:
                    self.require_ours(store, newest)
                turn = self._written(newest.number + 1 if newest else 1)
                if not store.add_turn(turn):
                    self.site.disk.remove(self._path(turn.number, turn.token))
                    continue
                self.own, self._accepted = turn.number, turn
                for old in store.read_turns(turn.number - _FILES_KEPT, turn.number - _FILES_KEPT):
                    with suppress(Denied, InUse):
                        self.site.disk.remove(self._path(old.number, old.token))
                return

    def last_shared(self, store: TurnStore) -> int:
        """What was written in later turns was written through another folder."""
        newest, names = store.newest_turn(), set[str]()
        if not newest or self._holds(newest):
            return newest.number if newest else 0
        with suppress(Missing):
            names = {entry.path for entry in self.site.disk.list(parent(self._path(0, "")), details=False)}
        turns = store.read_turns(1, newest.number)
        return next((turn.number for turn in turns if self._path(turn.number, turn.token) in names), 0)

    def _path(self, number: int, token: str) -> str:
        return self.site.own_path(f"ledger/turns/{number}-{token}")

    def _holds(self, turn: Turn) -> bool:
        try:
            self.site.disk.read(self._path(turn.number, turn.token))  # an open asks the server, where a look may not
        except Missing:
            return False
        return True

    def _written(self, number: int) -> Turn:
        disk, path = self.site.disk, self._path(number, token := unique_token())
        with suppress(NameTaken):  # by a create of ours that reported failure
            disk.create(path, _ABOUT, durable=True, parents=True)
        folder = self._stat(parent(path))
        written = disk.read_entry(path)[1].modified
        return Turn(number, token, self._place(), folder.st_ino if folder else 0, written, self._disk_of())

    def _looks_copied(self, store: TurnStore, newest: Turn) -> bool:
        """A path and a number that no turn has had may only be a new mount, so it takes one more sign."""
        path = self._path(newest.number, newest.token)
        if not ((file := self._stat(path)) and (folder := self._stat(parent(path)))):
            return False
        # On Windows, `st_ctime` is when the file was made, which serves as well.
        is_younger = file.st_ctime > file.st_mtime + 0.001 or file.st_mtime > newest.written + _COARSEST_TIME
        if not (is_younger or (newest.disk_of and newest.disk_of == self._disk_of())):
            return False
        place, turns = self._place(), store.read_turns(1, newest.number)
        return not any(turn.place == place or turn.folder_id == folder.st_ino for turn in turns)

    def _stat(self, path: str) -> os.stat_result | None:
        try:
            return os.stat(self.site.disk.locate(path))
        except OSError:
            return None

    def _disk_of(self) -> str:
        return "" if is_remote(real_path(self.site.root)) else self.site.identity.host.lower()

    def _place(self) -> str:
        return f"{os.path.normcase(real_path(self.site.root))} on {self.site.identity.host.lower()}"

    def _refusal(self, finding: str, newest: Turn) -> OtherFolder:
        return OtherFolder(
            f"{self.site.root} {finding} {newest.place}. Workers refuse to run here. "
            "If one is a copy of the other, run `handoff migrate --separate` here, for keys of its own. "
            "If the site was moved or restored, and all that the ledger calls done is done, "
            "run `handoff migrate --relocated`."
        )
