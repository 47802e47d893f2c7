"""Check a payload against its manifest and checksum files, in constant memory."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from handoff_gui.core.codes import Code
from handoff_gui.core.errors import Unreadable
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.files.json_files import to_text
from handoff_gui.core.site.appended_times import without_appended_time
from handoff_gui.core.site.conventions import CHECKSUMS, FOLDER_MARKERS
from handoff_gui.core.site.site import Site

from .counting import count_records
from .describe import file_fault, members_listed
from .item import Fault, Item
from .manifest import Manifest, member_path

Progress = Callable[[int], None]
"""Told how many more bytes have been read. It may raise `Cancelled`."""

_USUAL_EXTRA_LINES = 5


class Verdict(Struct, frozen=True):
    fault: Fault | None = None
    hash: str | None = None
    """Of the content as it is, where it was read."""
    checked: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()

    @property
    def is_proof(self) -> bool:
        """Whether it shows that the payload is whole. A copy can have its full size from the first byte."""
        return not self.fault and ("hash" in self.checked or "record count" in self.checked)


def folder_hash(members: Iterable[tuple[str, str]]) -> str:
    """The SHA-256 of the members' `hash  path` lines, in path order."""
    lines = "".join(f"{digest}  {path}\n" for path, digest in sorted(members))
    return hashlib.sha256(lines.encode(errors="surrogatepass")).hexdigest()


def verify(site: Site, item: Item, progress: Progress | None = None) -> Verdict:
    if item.fault or not item.payload:
        return Verdict(item.fault)
    if item.is_folder:
        return _verify_folder(site, item, progress)
    try:
        sums = {
            CHECKSUMS[ending]: _read_checksum(site, companion, CHECKSUMS[ending])
            for companion in item.companions
            if (ending := "." + without_appended_time(companion.name).lower().rpartition(".")[2]) in CHECKSUMS
        }
    except Unreadable as error:
        return Verdict(Fault(Code.BAD_MANIFEST, str(error).rstrip(".")))
    manifest = item.manifest
    if not (sums or manifest.idempotency_key or manifest.hash or manifest.record_count is not None):
        size = site.disk.stream(item.payload.path, lambda _, entry: entry.size)
        return Verdict(file_fault(item.arrival_name, size, manifest), checked=("size",) * (manifest.size is not None))
    return _verify_file(site, item.payload.path, item.arrival_name, manifest, sums, progress)


def _read_checksum(site: Site, companion: Entry, algorithm: str) -> str:
    length = hashlib.new(algorithm, usedforsecurity=False).digest_size * 2
    found = re.search(rf"\b[0-9a-f]{{{length}}}\b", to_text(site.disk.read(companion.path)).lower())
    if not found:
        raise Unreadable(f"{companion.name} holds no {algorithm} checksum")
    return found[0]


def hash_file(
    site: Site, path: str, algorithms: Iterable[str] = (), progress: Progress | None = None
) -> tuple[int, dict[str, str]]:
    def consume(chunks: Iterator[bytes]) -> tuple[int, dict[str, str]]:
        hashes = {name: hashlib.new(name, usedforsecurity=False) for name in {"sha256", *algorithms}}
        size = 0
        for chunk in chunks:
            for running in hashes.values():
                running.update(chunk)
            size += len(chunk)
            if progress:
                progress(len(chunk))
        return size, {name: running.hexdigest() for name, running in hashes.items()}

    return site.disk.pour(path, consume)


def _verify_file(
    site: Site, path: str, name: str, manifest: Manifest, sums: dict[str, str], progress: Progress | None
) -> Verdict:
    size, digests = hash_file(site, path, sums, progress)
    digest = digests["sha256"]
    if fault := file_fault(name, size, manifest):
        return Verdict(fault, digest)
    claims = [("its manifest", "sha256", manifest.hash)] if manifest.hash else []
    claims += [("its checksum file", algorithm, expected) for algorithm, expected in sums.items()]
    for source, algorithm, expected in claims:
        if digests[algorithm] != expected:
            evidence = f"its content hashes to {digests[algorithm][:12]}…, but {source} says {expected[:12]}…"
            return Verdict(Fault(Code.HASH_MISMATCH, evidence), digest)
    checked = ("size",) * (manifest.size is not None) + ("hash",) * bool(claims)
    if manifest.record_count is None:
        return Verdict(None, digest, checked)
    counts = count_records(site, path)
    if not counts:
        return Verdict(None, digest, checked, ("record count",))
    if manifest.record_count not in counts:
        evidence = f"it has {counts[0]:,} records, but its manifest says {manifest.record_count:,}"
        if 0 < counts[0] - manifest.record_count <= _USUAL_EXTRA_LINES and site.settings.records.extra_lines is None:
            evidence += " (title and total lines count, unless the settings give `extra_lines`)"
        return Verdict(Fault(Code.COUNT_MISMATCH, evidence), digest)
    return Verdict(None, digest, (*checked, "record count"))


def _verify_folder(site: Site, item: Item, progress: Progress | None) -> Verdict:
    present = {
        entry.path[len(item.path) + 1 :]: entry
        for entry in site.disk.walk(item.path)
        if entry.kind is Kind.FILE and not (item.marker and entry.path == item.marker.path)
    }
    spelling = {path.lower(): path for path in present}
    listed = members_listed(item.arrival_name, item.manifest)
    if listed and FOLDER_MARKERS[0] not in {member_path(member.file_name).lower() for member in listed}:
        present.pop(spelling.get(FOLDER_MARKERS[0], ""), None)  # with a marker beside the folder, the list is in it
    digests: dict[str, str] = {}
    for member in listed:
        path = member_path(member.file_name)
        if not (found := path if path in present else spelling.get(path.lower())):
            return Verdict(Fault(Code.SIZE_MISMATCH, f"its manifest lists {path}, which is not there"))
        verdict = _verify_file(site, present[found].path, member.file_name or "", member, {}, progress)
        if verdict.fault:
            return Verdict(Fault(verdict.fault.code, f"in {path}, {verdict.fault.evidence}"))
        digests[found] = verdict.hash or ""
    for path, entry in present.items():
        if path not in digests and not site.conventions.is_clutter(entry.name):
            if item.manifest.files is not None and item.manifest.hash == folder_hash(digests.items()):
                return Verdict(Fault(Code.SIZE_MISMATCH, f"it holds {path}, which its manifest does not list"))
            digests[path] = hash_file(site, entry.path, progress=progress)[1]["sha256"]
    checked = ("hash",) if listed and all(member.hash for member in listed) else ()
    # Only its sender knows how a figure for the whole folder was made.
    stated = {"size": item.manifest.size, "hash": item.manifest.hash, "record count": item.manifest.record_count}
    unchecked = () if listed else tuple(name for name, value in stated.items() if value is not None)
    return Verdict(None, folder_hash(digests.items()), checked, unchecked)
