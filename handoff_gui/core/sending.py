"""Publish a file or a folder so that it becomes visible only when it is complete."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

from msgspec.structs import replace

from .disk import CHUNK, RECORD_LIMIT, Disk
from .entering import require_free, reservation_path, reserve
from .entry import Entry, Kind, join
from .environment import unique_token
from .errors import BadInput, Changed, HandoffError, Missing, NameTaken
from .manifest import MAX_KEY_LENGTH, Manifest
from .names import LONGEST_NAME, objection, require_portable
from .records import encode, write_time
from .retry import keep_trying
from .site import Location, Site, Stage
from .verify import folder_hash

if TYPE_CHECKING:
    from collections.abc import Callable

    from _typeshed import ReadableBuffer

FOLDER_MANIFEST = "manifest.json"


class _HashingFile(io.RawIOBase):
    def __init__(self, write: "Callable[[memoryview], None]") -> None:
        self._write = write
        self.hash = hashlib.sha256()
        self.size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        view = memoryview(data).cast("B")
        self._write(view)
        self.hash.update(view)
        self.size += len(view)
        return len(view)


class Delivery:
    """One bundle on its way into `incoming/`."""

    def __init__(self, site: Site, name: str, key: str | None, record_count: int | None, sender: str) -> None:
        require_name(site, name)
        if key is not None and not (isinstance(key, str) and key.strip() and len(key) <= MAX_KEY_LENGTH):
            raise BadInput(f"A key is text of between 1 and {MAX_KEY_LENGTH} characters.")
        if record_count is not None and not (type(record_count) is int and record_count >= 0):
            raise BadInput(f"A record count is a whole number from 0 up, not {record_count!r}.")
        if sender:
            require_name(site, sender, "A sender's folder")
            if not site.settings.folders.per_sender:
                raise BadInput(f"{site.root} has no folder for each sender: `per_sender` is not set in its settings.")
        site.require_site()
        self.site = site
        self.name = name
        self.folder = join(site.folder(Stage.INCOMING), sender)
        self.path = join(self.folder, name)
        self.temp = f"{self.path}.{unique_token()}.tmp"
        self.manifest = Manifest(name, idempotency_key=key or os.urandom(16).hex(), record_count=record_count)
        self._has_key = key is not None
        self._marker = site.conventions.marker_for(name)
        if not site.layout.named(self.folder):
            site.disk.refuse_link(self.path)
            site.disk.make_folders(self.folder)

    @contextmanager
    def _writing(self, path: str) -> Iterator[tuple[_HashingFile, BinaryIO]]:
        with self.site.disk.creating(path) as write:
            counted = _HashingFile(write)
            with io.BufferedWriter(counted, 65536) as file:
                yield counted, file

    @contextmanager
    def as_file(self) -> Iterator[BinaryIO]:
        if not (marked := self.site.conventions.complete_when == "marked"):
            if self._has_key or self.manifest.record_count is not None:
                raise BadInput(
                    f"{self.site.root} has no markers, so a file there can carry no key and no record count."
                )
            self.manifest = replace(self.manifest, idempotency_key=None)
        with self._writing(self.temp) as (counted, file):
            yield file
        self._complete(counted.size, counted.hash.hexdigest())
        self._reveal(marked)

    def as_folder(self, source: Disk, members: list[Entry]) -> None:
        if self.manifest.record_count is not None:
            raise BadInput(f"{self.name} is a folder, and a record count is checked only for a file.")
        disk, listed = self.site.disk, []
        disk.make_folder(self.temp)
        try:
            for member in members:
                if member.kind is Kind.FOLDER:
                    disk.make_folder(join(self.temp, member.path))
                    continue
                with self._writing(join(self.temp, member.path)) as (counted, file):
                    _copy(source, member, file)
                listed.append(Manifest(member.path, counted.size, counted.hash.hexdigest()))
            self.manifest = replace(self.manifest, files=tuple(listed))
            digest = folder_hash((member.file_name or "", member.hash or "") for member in listed)
            self._complete(sum(member.size or 0 for member in listed), digest)
            disk.create(join(self.temp, FOLDER_MANIFEST), encode(self.manifest, indent=None), durable=True)
        except Exception:
            self._discard()
            raise
        self._reveal(marked=False)

    def _complete(self, size: int, digest: str) -> None:
        self.manifest = replace(self.manifest, size=size, hash=digest, created_at=write_time(self.site.clock.now()))

    def _reveal(self, marked: bool) -> None:
        disk, reservation = self.site.disk, reservation_path(self.folder, self.name)
        reserved = False
        try:
            content = encode(self.manifest) if marked else encode({"publishing": self.temp})
            reserved = reserve(self.site, self.folder, self.name, content, durable=marked)
            if not reserved:
                raise NameTaken(f"{disk.display(self.path)} is being published by another sender.")
            require_free(self.site, self.folder, (self.name, self._marker))
            disk.move(self.temp, self.path)
        except Missing:
            # Whoever set the temp file aside clears the reservation too, and the name may be someone else's by now.
            raise Changed(f"{disk.display(self.temp)} was set aside before it could be published.") from None
        except HandoffError:
            with suppress(HandoffError):
                if disk.stat(self.temp):  # else the rename may have happened, and the monitor will name what is left
                    if reserved:
                        disk.remove(reservation)
                    self._discard()
            raise
        if not marked:
            disk.remove(reservation)
            return
        try:
            # The marker of the delivery before may linger for a moment while a worker claims it.
            keep_trying(lambda: disk.move(reservation, join(self.folder, self._marker)), NameTaken, disk.in_use_seconds)
        except Missing:
            raise Changed(f"{disk.display(self.path)} was delivered, but its marker was set aside.") from None

    def _discard(self) -> None:
        """Remove our own unfinished copy. The sender still has the original."""
        disk = self.site.disk
        with suppress(HandoffError):
            found = disk.stat(self.temp)
            inside = list(disk.walk(self.temp)) if found and found.kind is Kind.FOLDER else []
            for entry in reversed([found, *inside] if found else []):
                (disk.remove_folder if entry.kind is Kind.FOLDER else disk.remove)(entry.path)


def require_name(site: Site, name: str, what: str = "A bundle") -> None:
    require_portable(name, what)
    if taken_for := site.conventions.misreading(name):
        raise BadInput(f"{what} cannot be named {name!r}: workers would take it for {taken_for}.")


def _copy(source: Disk, entry: Entry, file: BinaryIO) -> None:
    def consume(original: io.FileIO, opened: Entry) -> Entry:
        while chunk := original.read(min(CHUNK, opened.size + 4096)):
            file.write(chunk)
        return opened

    if not source.stream(entry.path, consume).is_same(source.stat(entry.path)):
        raise Changed(f"{source.display(entry.path)} changed while it was being published.")


class Source:
    """A file or folder to publish, checked before anything is written."""

    def __init__(self, location: Location) -> None:
        self.name = os.path.basename(os.path.abspath(location))
        folder, name = os.path.split(os.path.realpath(location))
        self.disk = Disk(folder)
        self.members: list[Entry] = []
        try:
            if not (entry := self.disk.stat(name)):
                raise BadInput(f"Cannot publish {os.fspath(location)}: it is not there.")
            self.entry = entry
            if entry.kind is Kind.FOLDER:
                self.disk = Disk(self.disk.display(name))
                self.members = list(self.disk.walk(""))
            else:
                self.disk.stream(name, lambda *_: None)
        except HandoffError as error:
            raise BadInput(str(error)) from error
        self._check_members()

    def _check_members(self) -> None:
        for member in self.members:
            why = objection(member.name, LONGEST_NAME)
            if member.kind in (Kind.LINK, Kind.SPECIAL):
                why = f"it is a {member.kind}"
            elif member.path.lower() == FOLDER_MANIFEST:
                why = "the bundle's own manifest needs that name"
            if why:
                raise BadInput(f"Cannot publish {self.disk.display(member.path)}: {why}.")
        if sum(len(encode(member.path)) + 125 for member in self.members) > RECORD_LIMIT - 8192:
            raise BadInput(f"Cannot publish {self.disk.root}: its files are too many for a manifest of 1 MB.")


def publish(
    site: Site | Location,
    source: Location | Source,
    *,
    name: str | None = None,
    key: str | None = None,
    record_count: int | None = None,
    sender: str = "",
) -> Manifest:
    """Copy a file or a folder into `incoming/`. Raises `NameTaken` while a bundle of that name is waiting."""
    source = source if isinstance(source, Source) else Source(source)
    delivery = Delivery(Site.of(site), name or source.name, key, record_count, sender)
    if source.entry.kind is Kind.FOLDER:
        delivery.as_folder(source.disk, source.members)
    else:
        with delivery.as_file() as file:
            _copy(source.disk, source.entry, file)
    return delivery.manifest


@contextmanager
def publishing(
    site: Site | Location, name: str, *, key: str | None = None, record_count: int | None = None, sender: str = ""
) -> Iterator[BinaryIO]:
    """Write a payload straight to the site. It is published when the block ends, and not if the block raises."""
    with Delivery(Site.of(site), name, key, record_count, sender).as_file() as file:
        yield file
