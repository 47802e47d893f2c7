"""Which settings file applies to a site."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from handoff_gui.core.errors import BadInput
from handoff_gui.core.files.disk import Disk
from handoff_gui.core.files.entry import Entry

from .settings import FILE_NAME


class SettingsSource(NamedTuple):
    disk: Disk
    entry: Entry
    local: str | None = None
    """Its path, where it is on this machine and not in the site."""


def find_settings(disk: Disk, root: Iterable[Entry], given: str | None, spare: str) -> SettingsSource | None:
    """The one that was given; else the site's own, so that colleagues see the same; else this machine's spare."""
    if given:
        return _on_this_machine(given)
    if own := next((entry for entry in root if entry.name.lower() == FILE_NAME), None):
        return SettingsSource(disk, own)
    return _on_this_machine(spare) if os.path.exists(spare) else None


def _on_this_machine(path: str) -> SettingsSource:
    folder, name = os.path.split(os.path.realpath(path))
    disk = Disk(folder)
    if not (os.path.isfile(path) and (entry := disk.stat(name))):
        raise BadInput.about("read", path, "there is no such file")
    return SettingsSource(disk, entry, path)
