"""The one table of what a file's name says about it: ours, other tools', and the site's own additions."""

import fnmatch
import glob
import re
from collections.abc import Iterable
from typing import NamedTuple

from handoff_gui.core.files.entry import Entry, Kind

from .paths import is_our_name
from .settings import Files

MARKER = "*.done"
OTHER_MARKERS = ("*.ok", "*.ready", "*.trg", "*.fin", "*.end", "ready-*")
FOLDER_MARKERS = ("manifest.json", "_success")
TEMPS = (
    *("*.tmp", "*.temp", "*.part", "*.filepart", "*.partial", "*.writing", "*._copying_", "*.crdownload", "*.bts-wip"),
)
HIDDEN = ".*"  # as rsync and NiFi name an upload
LOCKS = ("*.lock.json", "*.camelLock", "*.lock", "*.PROCESSING")
CLUTTER = (
    *("thumbs.db", "desktop.ini", ".ds_store", "._*", "~$*", ".~lock.*#", ".nfs*", ".smbdelete*", ".__smb*"),
    *("$recycle.bin", "system volume information", "@eadir", "#recycle", "lost+found", ".snapshot", "~snapshot"),
    *(".gitkeep", ".keep", ".handoff", ".handoff-output-*"),
)
CHECKSUMS = {".sha256": "sha256", ".md5": "md5"}
REPORTS = (".error.txt", ".err", ".log")
FAILURE_NOTE = ".handoff-error.json"
QUARANTINE_NOTE = ".handoff-quarantine.json"
RUN_NOTE = ".handoff-run.json"
RUNNING_NOTE = ".running" + RUN_NOTE  # hidden, so that a handler's `rm "$1"*` misses it
OUTPUT = ".handoff-output"
OUR_COMPANIONS = (FAILURE_NOTE, QUARANTINE_NOTE, RUN_NOTE, OUTPUT)
COMPANIONS = (*CHECKSUMS, *REPORTS, *OUR_COMPANIONS)
LONGEST_NOTED_NAME = 231
WORKER_LEASE = "lock.json"
RETIRED_LEASE = "lock.retired"
FOLDER_LOCKS = (WORKER_LEASE, RETIRED_LEASE, ".lock", "lock")
RESERVATION = ".done.tmp"

_TINY_MARKER = 100
_TINY_LOCK = 4096


class Affix(NamedTuple):
    """A name pattern with one `*`, which stands for the payload."""

    prefix: str
    suffix: str
    certain: bool
    """False where a payload could have such a name too, as a SWIFT message has `.fin`."""

    @classmethod
    def of(cls, pattern: str, certain: bool = True) -> "Affix":
        prefix, _, suffix = pattern.partition("*")
        return cls(prefix, suffix, certain)

    def around(self, name: str) -> str:
        return self.prefix + name + self.suffix

    def inside(self, name: str) -> str | None:
        lower = name.lower()
        if lower.startswith(self.prefix.lower()) and lower.endswith(self.suffix.lower()):
            return name[len(self.prefix) : len(name) - len(self.suffix)] or None
        return None


def _matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)), re.IGNORECASE)


def _as_pattern(style: Affix) -> str:
    return f"{glob.escape(style.prefix)}*{glob.escape(style.suffix)}"


class Conventions:
    def __init__(self, files: Files) -> None:
        self.complete_when = files.complete_when
        self.markers = [Affix.of(pattern) for pattern in (*files.markers, MARKER)]
        if files.complete_when == "marked":
            self.markers += [Affix.of(pattern, certain=False) for pattern in OTHER_MARKERS]
        self._locks = [Affix.of(pattern) for pattern in (*files.locks, *LOCKS)]
        self.may_be_lock = _matcher((*FOLDER_LOCKS, *(_as_pattern(style) for style in self._locks))).match
        self.is_temp = _matcher((*TEMPS, HIDDEN, *files.temps)).match
        self.has_temp_ending = _matcher((*TEMPS, *files.temps)).match
        self.is_clutter = _matcher((*CLUTTER, *files.ignore)).match
        self.ignores_more = bool(files.ignore)

    def marker_for(self, name: str) -> str:
        """The marker that this site's senders would write."""
        return self.markers[0].around(name)

    def marked_name(self, entry: Entry) -> tuple[str, bool] | None:
        """The name or stem that `entry` would mark, and whether it is a marker even with no such payload."""
        if entry.kind is not Kind.FOLDER:
            for style in self.markers:
                if name := style.inside(entry.name):
                    sure = style.certain or (entry.size <= _TINY_MARKER and not style.prefix)
                    if sure or not style.prefix or entry.size <= 0:
                        return name, sure
        return None

    def locked_name(self, entry: Entry) -> str | None:
        """The name that `entry` locks, empty for its whole folder, or None if it is no lock."""
        lower = entry.name.lower()
        if entry.kind is Kind.FOLDER:
            return None
        if lower in FOLDER_LOCKS:
            return ""
        # Some tools claim a payload by giving it one of these endings.
        if (lower.endswith(".processing") and entry.size > 0) or (lower.endswith(".lock") and entry.size > _TINY_LOCK):
            return None
        return next((name for style in self._locks if (name := style.inside(entry.name))), None)

    def is_lock(self, entry: Entry) -> bool:
        return self.locked_name(entry) is not None and not self.is_clutter(entry.name)

    def lock_names(self, name: str) -> list[str]:
        """The usual spellings of a lock on this payload, or on its folder."""
        return [WORKER_LEASE, ".lock", "lock", *(style.around(name) for style in self._locks)]

    def misreading(self, name: str) -> str | None:
        """What a payload of this name would be taken for, if not for a payload."""
        entry = Entry("", name, Kind.FILE, 0)
        if self.is_clutter(name):
            return "clutter"
        if self.is_temp(name):
            return "an unfinished upload"
        if any(style.certain and style.inside(name) for style in self.markers):
            return "a marker"
        if self.complete_when != "marked" and name.lower().endswith((*CHECKSUMS, *REPORTS)):
            return "another file's checksum or report"
        if self.locked_name(entry) is not None:
            return "a lock"
        if is_our_name(name) or name.lower().endswith(OUR_COMPANIONS):
            return "one of the site's own records"
        return None
