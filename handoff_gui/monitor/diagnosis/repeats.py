"""Before anyone starts a worker for a backlog, say which of its files are in the archive already."""

from dataclasses import replace

from handoff_gui.core.codes import Code
from handoff_gui.monitor.scan.archive import ArchiveView

from .problems import Problem


def mention_twins(problem: Problem, archive: ArchiveView | None) -> Problem:
    if problem.code is not Code.BACKLOG or not archive:
        return problem
    if not (twins := {path: words for path, words in archive.twins.items() if path in problem.evidence}):
        return problem
    path, words = next(iter(twins.items()))
    more = f", and at least {len(twins) - 1} more seem to be in the archive too" if len(twins) > 1 else ""
    return replace(
        problem,
        message=f"{problem.message}. {path.rpartition('/')[2]} {words}{more}",
        evidence={**problem.evidence, **{path: f"{problem.evidence[path]}. It {each}" for path, each in twins.items()}},
        advice="Check first whether it has already run: with no key, it would run again",
    )
