"""All that is known about one item. This reads the share."""

import fnmatch
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from handoff_gui.core.bundles.evidence import MANIFEST, gather_evidence
from handoff_gui.core.bundles.item import Item
from handoff_gui.core.errors import HandoffError, Missing
from handoff_gui.core.files.entry import Kind, parent
from handoff_gui.core.files.excerpts import first_text, report_text
from handoff_gui.core.files.json_files import seconds_of
from handoff_gui.core.ledger.homes import ledger_of
from handoff_gui.core.site.journal import JournalEntry
from handoff_gui.core.site.site import Site
from handoff_gui.monitor.live.activity import Happening
from handoff_gui.monitor.scan.archive import Archived
from handoff_gui.monitor.scan.archived_items import archived_item

_FIRST_BYTES, _FIRST_LINES, _LINE_LENGTH = 8192, 30, 300
_LOG_TAIL, _LOG_FILES, _LOG_LINES = 4 << 20, 3, 40


@dataclass
class Details:
    item: Item
    history: list[Happening] = field(default_factory=list)
    """Oldest first."""
    attempts: int = 0
    output: str = ""
    first_lines: list[str] = field(default_factory=list)
    """For a folder, its members."""
    is_binary: bool = False
    log_lines: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """Why parts of this are missing."""
    evidence: list[str] = field(default_factory=list)
    """What its marker and the files beside it state, and what of them was not understood."""


def read_details(site: Site, row: Item | Archived, journal: Sequence[JournalEntry] = ()) -> Details:
    if isinstance(row, Archived):
        row = archived_item(site, row)
    details = Details(row, output=row.failure.output if row.failure else "")
    details.attempts = row.failure.attempts if row.failure else 0
    for part in (_add_ledger, _add_evidence, _add_first_lines, _add_job_log):
        try:
            part(site, details)
        except HandoffError as error:
            details.unread.append(str(error))
    ending = "/" + row.name
    for entry in journal:
        intent = entry.intent
        for line in entry.ending.steps if entry.ending else intent.steps:
            if line.path.endswith(ending) and (line.done or not entry.ending):
                what = f"{intent.action}: {line.path}" + (f" ({intent.reason})" if intent.reason else "")
                details.history.append(Happening(seconds_of(intent.at), intent.who, what, entry.id))
    details.history.sort(key=lambda happening: happening.at)
    return details


def _add_ledger(site: Site, details: Details) -> None:
    if key := details.item.key:
        state = ledger_of(site).state(key)
        details.attempts = max(details.attempts, state.attempts)
        for record in filter(None, (*state.history, state.done_elsewhere)):
            what = f"{record.event}: {record.note}" if record.note else record.event.value
            details.history.append(Happening(seconds_of(record.at), record.who, what, record.claim))


def _add_evidence(site: Site, details: Details) -> None:
    found = gather_evidence(site, details.item)
    for source, says, _ in islice((each for said in found.about.values() for each in said), _FIRST_LINES):
        figures = [f"{algorithm} {digest[:16]}…" for algorithm, digest in says.sums]
        counts = (says.size, "bytes"), (says.record_count, "records")
        figures += [f"{number:,} {unit}" for number, unit in counts if number is not None]
        if figures and (source != MANIFEST or says.other_hashes):  # the rest of a manifest has its own table
            details.evidence.append(f"{source}: {', '.join(figures)}")
    details.evidence += [f"Not understood: {each}" for each in found.unread[:_FIRST_LINES]]


def _add_first_lines(site: Site, details: Details) -> None:
    payload = details.item.payload
    if payload and payload.kind is Kind.FOLDER:
        members = (entry for entry in site.disk.walk(payload.path) if entry.kind is not Kind.FOLDER)
        details.first_lines = [entry.path[len(payload.path) + 1 :] for entry in islice(members, _FIRST_LINES)]
    elif payload and payload.kind is Kind.FILE:
        text = first_text(site.disk, payload.path, _FIRST_BYTES)
        details.is_binary = "\0" in text.rstrip("\0")
        if not details.is_binary:
            details.first_lines = [line[:_LINE_LENGTH] for line in text.splitlines()[:_FIRST_LINES]]


def _add_job_log(site: Site, details: Details) -> None:
    pattern = site.settings.job.log.replace("\\", "/")
    if not pattern:
        return
    folder, item = parent(pattern), details.item
    above = folder
    while above:
        if not (entry := site.disk.stat(above)) or entry.kind is not Kind.FOLDER:
            raise Missing(f"The job log's folder, {folder}, is not a folder of this site.")
        above = parent(above)
    logs = [
        e for e in site.disk.list(folder) if e.kind is Kind.FILE and fnmatch.fnmatch(e.path.lower(), pattern.lower())
    ]
    words = [word.lower() for word in (item.name, item.manifest.idempotency_key) if word]
    for log in sorted(logs, key=lambda entry: entry.modified)[-_LOG_FILES:]:
        with suppress(Missing):
            lines = report_text(site.disk, log.path, site.settings.files.report_encoding, _LOG_TAIL).splitlines()
            details.log_lines += [line[:1000] for line in lines if any(word in line.lower() for word in words)]
    del details.log_lines[:-_LOG_LINES]
