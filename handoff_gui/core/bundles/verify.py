"""Check a payload against all that is said of it, in constant memory."""

import hashlib
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from handoff_gui.core.codes import Code
from handoff_gui.core.errors import Unreadable
from handoff_gui.core.files.entry import Kind
from handoff_gui.core.site.conventions import FOLDER_MARKERS
from handoff_gui.core.site.site import Site

from .checksums import blurred, folded
from .count_check import check_counts
from .counting import has_trailer
from .describe import file_fault, members_listed
from .evidence import MANIFEST, Evidence, Statement, gather_evidence
from .folder_evidence import add_inner_lists, bag_fault, needs_a_hash
from .item import Fault, Item
from .manifest import member_path
from .shared_marker import is_sibling

Progress = Callable[[int], None]
"""Told how many more bytes have been read. It may raise `Cancelled`."""


class Verdict(Struct, frozen=True):
    fault: Fault | None = None
    hash: str | None = None
    """Of the content as it is, where it was read."""
    checked: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """What it was checked against."""
    unread: tuple[str, ...] = ()
    """What was there, but not understood."""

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
    try:
        evidence = gather_evidence(site, item)
    except Unreadable as error:
        return Verdict(Fault(Code.BAD_MANIFEST, str(error).rstrip(".")))
    verdict = (_verify_folder if item.is_folder else _verify_files)(site, item, evidence, progress)
    return replace(verdict, unread=tuple(evidence.unread)) if evidence.unread else verdict


def _verify_files(site: Site, item: Item, evidence: Evidence, progress: Progress | None) -> Verdict:
    """The payload, and any others under its marker."""
    present = {"", *(part.name for part in item.companions)}
    for name, (first, *_) in evidence.about.items():
        if name not in present:
            return Verdict(_against(first, Code.SIZE_MISMATCH, f"{first.source} lists {name}, which is not there"))
    own, with_trailer = evidence.about[""], has_trailer(site, item.path)
    needs_reading = any(each.says.sums or each.says.record_count is not None for each in own)
    if needs_reading or with_trailer or item.manifest.idempotency_key:
        verdict = _verify_file(site, item.path, item.arrival_name, own, progress, with_trailer)
    else:
        verdict = _verify_size(item.arrival_name, site.disk.stream(item.path, lambda _, entry: entry.size), own)
    for part in (part for part in item.companions if is_sibling(site, part) and not verdict.fault):
        said = evidence.about.get(part.name)
        other = _verify_file(site, part.path, part.name, said, progress) if said else Verdict()
        if other.fault:
            return Verdict(Fault(other.fault.code, f"in {part.name}, {other.fault.evidence}"), verdict.hash)
        checked = (each if each in other.checked else f"{each} of some files" for each in verdict.checked)
        verdict = replace(verdict, checked=tuple(checked), sources=_joined(verdict.sources, other.sources))
    return verdict


def _joined(*sources: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in sources for name in names))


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


def _verify_size(name: str, size: int, said: list[Statement]) -> Verdict:
    fault = next(filter(None, (file_fault(name, size, each.says, each.source) for each in said)), None)
    sources = _joined(each.source for each in said if each.says.size is not None)
    return Verdict(fault) if fault else Verdict(checked=("size",) * bool(sources), sources=sources)


def _verify_file(
    site: Site, path: str, name: str, said: list[Statement], progress: Progress | None, with_trailer: bool = False
) -> Verdict:
    sums = [(each, algorithm, expected) for each in said for algorithm, expected in each.says.sums]
    size, digests = hash_file(site, path, (algorithm for _, algorithm, _ in sums), progress)
    digest, by_size = digests["sha256"], _verify_size(name, size, said)
    if by_size.fault:
        return Verdict(by_size.fault, digest)
    for statement, algorithm, expected in sums:
        if digests[algorithm] != expected:
            evidence = f"its content hashes to {digests[algorithm][:12]}…, but {statement.source} says {expected[:12]}…"
            return Verdict(_against(statement, Code.HASH_MISMATCH, evidence), digest)
    checked = by_size.checked + ("hash",) * bool(sums)
    sources = _joined(by_size.sources, (statement.source for statement, _, _ in sums))
    counts = {each.source: each.says.record_count for each in said if each.says.record_count is not None}
    if not (counts or with_trailer):
        return Verdict(None, digest, checked, (), sources)
    fault, agreeing = check_counts(site, path, counts, with_trailer)
    if fault:
        return Verdict(fault, digest)
    if not agreeing:
        return Verdict(None, digest, checked, ("record count",), sources)
    return Verdict(None, digest, (*checked, "record count"), (), _joined(sources, agreeing))


def _against(statement: Statement, code: Code, evidence: str) -> Fault:
    if statement.is_older:
        return Fault(
            Code.EARLY_MARKER, f"{evidence}; it is newer than that list, so it is cut or its own list is to come"
        )
    return Fault(code, evidence)


def _verify_folder(site: Site, item: Item, evidence: Evidence, progress: Progress | None) -> Verdict:
    members = {
        entry.path[len(item.path) + 1 :]: entry for entry in site.disk.walk(item.path) if entry.kind is Kind.FILE
    }
    present = {path: entry for path, entry in members.items() if not (item.marker and entry.path == item.marker.path)}
    spelling = {blurred(path): path for path in members} | {folded(path): path for path in members}
    listed = members_listed(item.arrival_name, item.manifest)
    if listed and FOLDER_MARKERS[0] not in {member_path(member.file_name).lower() for member in listed}:
        present.pop(spelling.get(FOLDER_MARKERS[0], ""), None)  # with a marker beside the folder, the list is in it
    whole = [each.says for each in evidence.about.pop("") if not (listed and each.source == MANIFEST)]
    is_listed = bool(listed) and all(member.sums for member in listed)
    for member in listed:
        evidence.add(member_path(member.file_name), Statement(MANIFEST, replace(member, file_name=None)))
    if not is_listed:
        add_inner_lists(site, members, evidence)
    digests: dict[str, str] = {}
    hashed: set[str] = set()
    for path, said in evidence.about.items():
        if not (found := path if path in members else spelling.get(folded(path))):
            return Verdict(_against(said[0], Code.SIZE_MISMATCH, f"{said[0].source} lists {path}, which is not there"))
        verdict = _verify_file(site, members[found].path, path, said, progress)
        if verdict.fault:
            return Verdict(Fault(verdict.fault.code, f"in {path}, {verdict.fault.evidence}"))
        hashed.update([found] * ("hash" in verdict.checked))
        if found in present:
            digests[found] = verdict.hash or ""
    for path, entry in present.items():
        if path not in digests and not site.conventions.is_clutter(entry.name):
            if item.manifest.files is not None and item.manifest.hash == folder_hash(digests.items()):
                return Verdict(Fault(Code.SIZE_MISMATCH, f"it holds {path}, which its manifest does not list"))
            digests[path] = hash_file(site, entry.path, progress=progress)[1]["sha256"]
    unlisted = (
        [] if is_listed else [path for path in needs_a_hash(site, members) if path in present and path not in hashed]
    )
    if not is_listed and (fault := bag_fault(site, members, unlisted, not evidence.unread)):
        return Verdict(fault)
    checked = ("hash of some files" if unlisted else "hash",) * bool(hashed)
    # Only its sender knows how a figure for the whole folder was made.
    stated = ({"size": says.size, "hash": says.sums or None, "record count": says.record_count} for says in whole)
    unchecked = _joined(name for figures in stated for name, value in figures.items() if value is not None)
    sources = _joined(each.source for said in evidence.about.values() for each in said) if hashed else ()
    return Verdict(None, folder_hash(digests.items()), checked, unchecked, sources[:5])
