"""The ledger as files. Each event is an exclusive create that is never deleted."""

import hashlib
from contextlib import suppress

from .environment import unique_token
from .errors import Missing, NameTaken, Unreadable
from .ledger import NEW, Event, KeyState, Ledger, Record
from .names import objection
from .records import decode, encode
from .site import Site

SUFFIX = ".processed"


class FolderLedger(Ledger):
    def __init__(self, site: Site) -> None:
        self.site = site
        self.disk = site.disk

    def require_ready(self) -> None:
        self.site.folder("ledger")  # refuses a link or a file of that name

    def _stem(self, key: str) -> str:
        """Named by a digest, so that no two keys meet, whatever their characters and letter case."""
        digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
        return f"{self.site.folder('ledger')}/attempts/{digest[:2]}/{digest[2:40]}"

    def _processed(self, key: str) -> str | None:
        return None if objection(key + SUFFIX, 255) else f"{self.site.folder('ledger')}/{key}{SUFFIX}"

    def _read(self, path: str) -> Record | None:
        try:
            return decode(self.disk.read(path), Record) or Record(Event.CUT_OFF)
        except Missing:
            return None
        except Unreadable:
            return Record(Event.CUT_OFF)

    def state(self, key: str) -> KeyState:
        stem, history = self._stem(key), list[Record]()
        while record := self._read(f"{stem}.{len(history) + 1}.json"):
            # Only a reopening can follow "done", and one that was cut off has not happened.
            void = record.event is Event.CUT_OFF and history and history[-1].event is Event.DONE
            history.append(history[-1] if void else record)
        if history and history[-1].event is Event.DONE:
            return KeyState(tuple(history))
        elsewhere = self._read_processed(key)
        return KeyState(tuple(history), elsewhere) if history or elsewhere else NEW

    def _read_processed(self, key: str) -> Record | None:
        path = self._processed(key)
        record = self._read(path) if path else None
        if record and record.event is not Event.DONE:
            return Record(Event.DONE, key, who="another program")
        return record if record and record.key == key else None  # a share may ignore the case of the name

    def append(self, seen: KeyState, record: Record) -> bool:
        stem = self._stem(record.key)
        if seen.done and record.event is Event.REOPENED and (path := self._processed(record.key)):
            if self.state(record.key) != seen:
                return False
            if self._read_processed(record.key):
                with suppress(Missing):  # moved first, so that a crash here leaves our own history saying "done"
                    self.disk.move(path, f"{stem}.{unique_token()}{SUFFIX}-before", private=True, parents=True)
        try:
            durable = record.event is Event.STARTED  # a lost outcome leaves doubt; a lost start would hide it
            self.disk.create(f"{stem}.{seen.version + 1}.json", encode(record), durable, parents=True)
        except NameTaken:
            return False
        return True

    def announce(self, done: Record) -> None:
        if not (path := self._processed(done.key)):
            return
        # Renamed into place, because an empty record would also answer for a key that differs only in case.
        temp = f"{self._stem(done.key)}.{unique_token()}.tmp"
        try:
            self.disk.create(temp, encode(done), parents=True)
        except NameTaken:  # by a create of ours that reported failure
            self.disk.rewrite(temp, encode(done))
        try:
            self.disk.move(temp, path)
        except NameTaken:
            self.disk.remove(temp)
