"""Snapshot → problems. A pure function: it reads no file and no clock."""

from handoff_gui.core.codes import Code
from handoff_gui.monitor.scan.archive import ArchiveView
from handoff_gui.monitor.scan.snapshot import Snapshot
from handoff_gui.monitor.words import duration

from .arrivals import check_arrivals
from .batches import check_batches
from .claims import check_claims
from .failures import check_failures
from .incoming import check_incoming
from .problems import Findings, Problem
from .repeats import mention_twins


def diagnose(snapshot: Snapshot, archive: ArchiveView | None = None) -> list[Problem]:
    """Worst first. Expected arrivals are judged only once the archive is known."""
    found = Findings()
    troubles = [*snapshot.troubles, *(archive.troubles if archive else ())]
    for trouble in troubles:
        age = trouble.last_good and duration(snapshot.now - snapshot.skew - trouble.last_good)
        picture = f" What is shown of it is {age} old." if age else ""
        is_database = snapshot.settings.ledger.url and trouble.path == snapshot.settings.folders.ledger
        found.add(
            Code.UNREACHABLE,
            trouble.path,
            trouble.message + picture,
            several=f"folders cannot be read. {trouble.message}",
            advice="Check the database" if is_database else "",
        )
    if snapshot.pending_move:
        found.add(Code.LEDGER_CHANGED, snapshot.settings.folders.ledger, snapshot.pending_move)
    check_claims(snapshot, found)
    check_incoming(snapshot, found)
    check_failures(snapshot, found)
    if archive and not troubles:
        check_arrivals(snapshot, archive, found)
        check_batches(snapshot, archive, found)
    return [mention_twins(problem, archive) for problem in found.problems()]
