"""The sender's own file or folder: checking it, and reading it out."""

import io
import os
from collections.abc import Callable
from typing import BinaryIO

from handoff_gui.core.errors import BadInput, Changed, HandoffError
from handoff_gui.core.files.disk import Disk
from handoff_gui.core.files.disk_reader import CHUNK, RECORD_LIMIT, real_path
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.files.json_files import encode
from handoff_gui.core.files.names import LONGEST_NAME, objection
from handoff_gui.core.site.site import Location

FOLDER_MANIFEST = "manifest.json"


class Source:
    """A file or folder to publish, checked before anything is written."""

    def __init__(self, location: Location) -> None:
        self.name = os.path.basename(os.path.abspath(location))
        folder, name = os.path.split(real_path(location))
        self.disk = Disk(folder)
        self.members: list[Entry] = []
        try:
            if not (entry := self.disk.stat(name)):
                raise BadInput.about("publish", os.fspath(location), "it is not there")
            self.entry = entry
            if entry.kind is Kind.FOLDER:
                self.disk = Disk(self.disk.display(name))
                self.members = list(self.disk.walk(""))
            else:
                self.disk.stream(name, lambda *_: None)
        except HandoffError as error:
            raise BadInput(str(error)) from error
        self._check_members()
        self.size = sum(each.size for each in (entry, *self.members) if each.kind is Kind.FILE)

    def _check_members(self) -> None:
        for member in self.members:
            why = objection(member.name, LONGEST_NAME)
            if member.kind in (Kind.LINK, Kind.SPECIAL):
                why = f"it is a {member.kind}"
            elif member.path.lower() == FOLDER_MANIFEST:
                why = "the bundle's own manifest needs that name"
            if why:
                raise BadInput.about("publish", self.disk.display(member.path), f"{why}")
        if sum(len(encode(member.path)) + 125 for member in self.members) > RECORD_LIMIT - 8192:
            raise BadInput.about("publish", self.disk.root, "its files are too many for a manifest of 1 MB")

    def copy(self, entry: Entry, file: BinaryIO, on_copied: Callable[[int], None]) -> None:
        """Copy the file itself, or one of the folder's members."""
        begun = False

        def consume(original: io.FileIO, opened: Entry) -> Entry:
            nonlocal begun
            if begun:  # a second try would append to the first, under a hash that holds
                raise Changed(f"The copy of {self.disk.display(entry.path)} was interrupted by another program.")
            while chunk := original.read(min(CHUNK, opened.size + 4096)):
                begun = True
                file.write(chunk)
                on_copied(len(chunk))
            return opened

        if not self.disk.stream(entry.path, consume).is_same(self.disk.stat(entry.path)):
            raise Changed.at(self.disk.display(entry.path), "changed while it was being published")
